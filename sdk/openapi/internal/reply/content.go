package reply

import (
	"bytes"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html/charset"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/media"
)

const (
	byteOrderMark = "\uFEFF"
	octetStream   = "application/octet-stream"
)

// interpret puts a body into the result, as JSON, text or media. The label
// decides only where the bytes could be either.
func interpret(result *sdk.Result, body []byte, header http.Header, kind media.Kind) {
	if len(body) == 0 {
		return
	}
	contentType := header.Get("Content-Type")
	if kind == media.JSON && isContainer(body) && bytes.IndexByte(body[:min(len(body), 512)], 0) < 0 && isUTF8(body, contentType) {
		result.Body = body
		return
	}
	if name, binary := sniff(body, contentType, kind, result.Status); binary {
		result.Media = []sdk.Media{{MIMEType: name, Name: filename(header), Data: body}}
		return
	}
	text := toUTF8(body, contentType, kind)
	if kind != media.JSON && !isContainer(text) && jsontext.Value(text).IsValid() {
		// The text 1.10 or true is not the number or the boolean.
		text, _ = jsontext.AppendQuote(nil, text)
	}
	result.Body = text
}

// isContainer reports whether text starts as a JSON object or array does.
func isContainer(text []byte) bool {
	kind := jsontext.Value(text).Kind()
	return kind == '{' || kind == '['
}

// sniff reports whether a body is binary, and its media type if so.
func sniff(body []byte, contentType string, kind media.Kind, status int) (name string, binary bool) {
	name = media.Name(contentType)
	sniffed := media.Name(http.DetectContentType(body))
	looksLikeText := strings.HasPrefix(sniffed, "text/")
	switch kind {
	case media.Binary:
		// An endpoint for files may keep its label on an error, or on a link to
		// the file.
		isAccount := status >= http.StatusBadRequest || (isContainer(body) && jsontext.Value(body).IsValid())
		return name, !looksLikeText || !isAccount
	case media.Other, media.Multipart:
		if name == "" || strings.HasSuffix(name, "/octet-stream") {
			name = sniffed
			if looksLikeText {
				name = octetStream
			}
		}
		return name, charsetOf(contentType) == "" && (!looksLikeText || !utf8.Valid(body))
	default:
		// Logs hold control characters, and text may start as a file format does:
		// "BM" is a bitmap's signature.
		readable := looksLikeText || (utf8.Valid(body) && bytes.IndexByte(body, 0) < 0) || isWide(contentType) ||
			(sniffed == octetStream && utf8.Valid(body) && kind == media.Text)
		return sniffed, !readable || sniffed == "application/pdf"
	}
}

func charsetOf(contentType string) string {
	if !strings.Contains(contentType, ";") {
		return ""
	}
	_, params, _ := mime.ParseMediaType(contentType)
	return strings.ToLower(params["charset"])
}

func isWide(contentType string) bool { return strings.HasPrefix(charsetOf(contentType), "utf-16") }

// isUTF8 trusts the bytes over the label, since many servers put ISO-8859-1 on
// everything, and text in such a charset is next to never valid UTF-8. That
// does not hold for the charsets that are made of ASCII bytes.
func isUTF8(body []byte, contentType string) bool {
	if strings.Contains(contentType, "2022") || (strings.Contains(contentType, "16") && bytes.IndexByte(body, 0) >= 0) {
		return false
	}
	return utf8.Valid(body)
}

func toUTF8(body []byte, contentType string, kind media.Kind) []byte {
	if !isUTF8(body, contentType) {
		if kind == media.JSON && charsetOf(contentType) == "" {
			contentType = "application/json; charset=utf-8" // RFC 8259 allows no other.
		}
		encoding, _, _ := charset.DetermineEncoding(body, contentType)
		body, _ = encoding.NewDecoder().Bytes(body) // Decoders replace what they cannot read.
	}
	return bytes.TrimPrefix(body, []byte(byteOrderMark))
}

func filename(header http.Header) string {
	_, params, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	return strings.ToValidUTF8(params["filename"], "\uFFFD")
}
