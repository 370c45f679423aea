//go:build corpus

package corpus

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// A received is a request as the upstream got it.
type received struct {
	*http.Request
	body []byte
}

func registerDecoders() {
	openapi3filter.RegisterBodyDecoder(formType, decodeForm)
	openapi3filter.RegisterBodyDecoder(multipartType, decodeForm)
	// A body of any other type is taken as a string, which only a string's schema accepts.
	openapi3filter.RegisterBodyDecoder("*/*", openapi3filter.PlainBodyDecoder)
}

var variable = regexp.MustCompile(`\{[^}]*\}`)

// match returns the path's variables if the request has the operation's method and path.
func (o *operation) match(r received) (map[string]string, bool) {
	template, _, _ := strings.Cut(o.path, "#")
	template, _, _ = strings.Cut(template, "?")
	literals := variable.Split(template, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	// A slash inside a value must stay apart from those between segments.
	path, _ := url.PathUnescape(strings.ReplaceAll(strings.ReplaceAll(r.URL.EscapedPath(), "%25", "%2525"), "%2F", "%252F"))
	found := regexp.MustCompile("^/?" + strings.Join(literals, "([^/]+)") + "$").FindStringSubmatch(path)
	if found == nil || r.Method != o.method {
		return nil, false
	}
	values := map[string]string{}
	for i, name := range variable.FindAllString(template, -1) {
		values[strings.Trim(name, "{}")], _ = url.PathUnescape(found[i+1])
	}
	return values, true
}

// judge has kin-openapi check a request against the original operation.
func (o *operation) judge(ctx context.Context, r received) (v verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			v = verdict{unjudged, fmt.Sprint("the validator panics: ", cause)}
		}
	}()
	variables, ok := o.match(r)
	if !ok {
		return verdict{rejected, "the request is " + r.Method + " " + r.RequestURI}
	}
	text, err := o.excerpt()
	if err != nil {
		return verdict{unjudged, err.Error()}
	}
	spec, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return verdict{unjudged, "the validator cannot load it: " + err.Error()}
	}
	item := spec.Paths.Value("/")
	for _, p := range item.Post.Parameters {
		if !undecodable(p.Value) {
			continue
		}
		var options []openapi3.SchemaValidationOption
		if spec.IsOpenAPI31OrLater() {
			options = append(options, openapi3.EnableJSONSchema2020())
		}
		if err := checkParameter(p.Value, r.Request, options...); err != nil {
			return verdict{rejected, fmt.Sprintf("parameter %q: %v", p.Value.Name, err)}
		}
		p.Value.Schema = nil // It has been checked.
	}
	r.Body = io.NopCloser(bytes.NewReader(r.body))
	input := &openapi3filter.RequestValidationInput{
		Request: r.Request, PathParams: variables,
		Route:   &routers.Route{Spec: spec, PathItem: item, Operation: item.Post},
		Options: &openapi3filter.Options{SkipSettingDefaults: true, RejectWhenRequestBodyNotSpecified: true},
	}
	if err := openapi3filter.ValidateRequest(ctx, input); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\nSchema:")
		if strings.Contains(reason, "schema has non primitive type") { // It has no decoder for a list of objects.
			return verdict{unjudged, reason}
		}
		return verdict{rejected, reason}
	}
	return verdict{}
}

// lost returns a text of the arguments that is nowhere in the request. A validator
// would accept a request that drops whatever is optional.
func (r received) lost(arguments string) string {
	sent := fmt.Sprint(r.RequestURI, r.Header, string(r.body))
	for _, word := range marker.FindAllString(arguments, -1) {
		if !strings.Contains(sent, word) {
			return word
		}
	}
	return ""
}
