//go:build corpus

package corpus

import (
	"cmp"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

// decodeForm reads a form as a server does, for the validator to check. The
// validator's own decoders give up on nested values and on composed schemas.
func decodeForm(body io.Reader, header http.Header, schema *openapi3.SchemaRef, encoding openapi3filter.EncodingFn) (any, error) {
	values, err := formValues(body, header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	return typed(gather(values, schema.Value, func(name string) *openapi3.SerializationMethod { return encoding(name).SerializationMethod() }), schema.Value), nil
}

// gather sorts names and texts into the fields of an object, each by its style.
func gather(values url.Values, schema *openapi3.Schema, style func(string) *openapi3.SerializationMethod) object {
	fields := object{}
	for name, texts := range values {
		stem, _, _ := strings.Cut(name, "[")
		method, field := style(stem), member(schema, name)
		split := strings.Split(texts[0], cmp.Or(map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}[method.Style], ","))
		switch joined := !method.Explode && len(texts) == 1 && field != nil; {
		case method.Style == openapi3.SerializationDeepObject:
			place(fields, bracketSteps(name), texts)
		case joined && field.Type.Includes("array"):
			fields[name] = split
		case joined && field.Type.Includes("object") && len(split)%2 == 0:
			for pair := range slices.Chunk(split, 2) {
				place(fields, []string{name, pair[0]}, pair[1:])
			}
		default:
			fields[name] = texts
		}
	}
	return fields
}

// undecodable reports whether the validator has no decoder for a parameter.
func undecodable(p *openapi3.Parameter) bool {
	if p.Schema == nil {
		return false
	}
	schema := p.Schema.Value
	composed := len(schema.OneOf)+len(schema.AnyOf) > 0 || schema.Items != nil && len(schema.Items.Value.OneOf) > 0
	return p.In == "query" && (p.Style == openapi3.SerializationDeepObject || composed) || p.In == "cookie" && (schema.Type.Includes("array") || schema.Type.Includes("object"))
}

// checkParameter decodes such a parameter, and has the validator check its value.
func checkParameter(p *openapi3.Parameter, r *http.Request, options ...openapi3.SchemaValidationOption) error {
	values := r.URL.Query()
	if p.In == "cookie" {
		values = url.Values{}
		for _, cookie := range r.Cookies() {
			text, _ := url.QueryUnescape(cookie.Value)
			values.Add(cookie.Name, text)
		}
	}
	method, err := p.SerializationMethod()
	if err != nil {
		return err
	}
	holder := &openapi3.Schema{Properties: openapi3.Schemas{p.Name: p.Schema}}
	raw := gather(values, holder, func(string) *openapi3.SerializationMethod { return method })[p.Name]
	if method.Explode && method.Style == openapi3.SerializationForm {
		// The members of an exploded object go under their own names.
		members := object{}
		for name := range p.Schema.Value.Properties {
			if values.Has(name) {
				members[name], raw = values[name], members
			}
		}
	}
	switch {
	case raw != nil:
		return p.Schema.Value.VisitJSON(typed(raw, p.Schema.Value), options...)
	case p.Required:
		return openapi3filter.ErrInvalidRequired
	}
	return nil
}

func formValues(body io.Reader, contentType string) (url.Values, error) {
	name, params, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, err
	}
	if name == formType {
		text, _ := io.ReadAll(body)
		return url.ParseQuery(string(text))
	}
	values := url.Values{}
	for parts := multipart.NewReader(body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF {
			return values, nil
		}
		if err != nil {
			return nil, err
		}
		text, _ := io.ReadAll(part)
		values.Add(part.FormName(), string(text))
	}
}

func bracketSteps(name string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSuffix(name, "[]"), "]", ""), "[")
}

func place(fields object, steps, texts []string) {
	for _, step := range steps[:len(steps)-1] {
		inner, ok := fields[step].(object)
		if !ok {
			inner = object{}
			fields[step] = inner
		}
		fields = inner
	}
	fields[steps[len(steps)-1]] = texts
}

// member returns the schema of an object's field, or nil.
func member(schema *openapi3.Schema, name string) *openapi3.Schema {
	if ref := cmp.Or(schema.Properties[name], schema.AdditionalProperties.Schema); ref != nil {
		return ref.Value
	}
	for _, part := range schema.AllOf {
		if found := member(part.Value, name); found != nil {
			return found
		}
	}
	return nil
}

// typed gives a form's texts the types that a schema asks for. Raw is a field's
// texts, or an object of the like. What does not convert stays text, and fails.
func typed(raw any, schema *openapi3.Schema) any {
	if schema == nil {
		schema = &openapi3.Schema{}
	}
	for _, variant := range slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf) {
		if value := typed(raw, variant.Value); schema.VisitJSON(value, openapi3.VisitAsRequest()) == nil {
			return value
		}
	}
	var items *openapi3.Schema
	if schema.Items != nil {
		items = schema.Items.Value
	}
	list := []any{}
	if fields, ok := raw.(object); ok {
		if !schema.Type.Includes("array") || fields["0"] == nil {
			converted := object{}
			for name, field := range fields {
				converted[name] = typed(field, member(schema, name))
			}
			return converted
		}
		for i := range len(fields) {
			list = append(list, typed(fields[strconv.Itoa(i)], items))
		}
		return list
	}
	texts, _ := raw.([]string)
	if schema.Type.Includes("array") || len(texts) != 1 {
		for _, text := range texts {
			list = append(list, typed([]string{text}, items))
		}
		return list
	}
	var value any
	if schema.Type.Includes("string") || json.Unmarshal([]byte(texts[0]), &value) != nil {
		return texts[0]
	}
	return value
}
