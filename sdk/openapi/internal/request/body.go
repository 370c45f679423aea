package request

import (
	"mime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/media"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/plan"
)

// bodyField is the argument blamed for a fault in the body as a whole.
const bodyField = "$body"

// A bodyFormat is a plan's body with its media type worked out.
type bodyFormat struct {
	*plan.Body
	kind media.Kind
	// contentType is empty if the spec gives a range, and leaves the choice open.
	contentType string
}

func newBodyFormat(body *plan.Body) *bodyFormat {
	f := &bodyFormat{Body: body, kind: media.KindOf(body.MediaType), contentType: body.MediaType}
	name, params, _ := mime.ParseMediaType(body.MediaType)
	switch charset := params["charset"]; {
	case name == "" || strings.Contains(name, "*"):
		f.contentType = ""
	case charset != "" && !strings.EqualFold(charset, "utf-8") && !body.File:
		params["charset"] = "utf-8" // Arguments are UTF-8, so the label must say so.
		f.contentType = mime.FormatMediaType(name, params)
	}
	return f
}

// encodeBody returns the body for an input, and sets its Content-Type unless a
// header parameter has.
func (b *builder) encodeBody(input sdk.JSON) []byte {
	body, contentType := b.serialize(input)
	if b.header["Content-Type"] == nil || b.body.kind == media.Multipart {
		b.header["Content-Type"] = []string{contentType}
	}
	b.screenBody(body, contentType)
	return body
}

func (b *builder) serialize(input sdk.JSON) (body []byte, contentType string) {
	f := b.body
	if f.kind == media.JSON && !f.File {
		return input, f.typeOr("application/json")
	}
	v := gjson.ParseBytes(input)
	switch {
	case f.File || isFile(v):
		file := b.file(bodyField, v, f.MediaType)
		return file.Content, f.typeOr(file.ContentType)
	case f.kind == media.Multipart:
		return b.multipart(v)
	case f.kind == media.Form && v.IsObject():
		return b.form(v, f.Fields), f.contentType
	case f.kind == media.Form && v.Type == gjson.String:
		return []byte(v.Str), f.contentType
	case f.kind == media.Form:
		b.refuse(bodyField, "a form must be an object of fields", "")
		return nil, ""
	case v.Type == gjson.String:
		// A string is the document itself, in whatever format.
		return []byte(v.Str), f.typeOr("text/plain; charset=utf-8")
	case f.kind == media.XML:
		return b.xml(v), f.typeOr("application/xml")
	case f.kind == media.JSONLines:
		return records(v, ""), f.contentType
	case f.kind == media.JSONSequence:
		return records(v, "\x1e"), f.contentType
	default:
		return input, f.typeOr("application/json")
	}
}

func (f *bodyFormat) typeOr(fallback string) string {
	if f.contentType == "" {
		return fallback
	}
	return f.contentType
}

// records writes each item of an array on a line of its own.
func records(v gjson.Result, prefix string) []byte {
	out := make([]byte, 0, len(v.Raw))
	for _, item := range v.Array() {
		out = append(append(append(out, prefix...), compact(item)...), '\n')
	}
	return out
}
