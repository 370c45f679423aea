package sdk

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
)

// SchemaFor derives the JSON Schema of a Go type. A field's jsonschema tag is its
// description. The tags enum (values between commas), minimum, maximum, minItems,
// maxItems and default give those keywords; the gateway fills in no default.
func SchemaFor[T any]() (JSON, error) { return schemaOf(reflect.TypeFor[T]()) }

func schemaOf(t reflect.Type) (JSON, error) {
	var file jsonschema.Schema
	if err := json.Unmarshal([]byte(FileSchema), &file); err != nil {
		return nil, err
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[File]():   &file,
		reflect.TypeFor[JSON]():   {},
		reflect.TypeFor[[]byte](): {Type: "string", ContentEncoding: "base64"},
	}})
	if err != nil {
		return nil, err
	}
	if schema.Type == "" && schema.Types == nil {
		return JSON(`{}`), nil
	}
	constrain(schema, t)
	return json.Marshal(schema)
}

// constrain adds the keywords that the tags of a type's fields give.
func constrain(schema *jsonschema.Schema, t reflect.Type) {
	if schema == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		constrain(schema, t.Elem())
	case reflect.Slice:
		constrain(schema.Items, t.Elem())
	case reflect.Map:
		constrain(schema.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[cmp.Or(name, field.Name)]; property != nil {
				applyTags(property, field.Tag)
				constrain(property, field.Type)
			}
		}
	}
}

func applyTags(schema *jsonschema.Schema, tag reflect.StructTag) {
	if values, ok := tag.Lookup("enum"); ok {
		of := cmp.Or(schema.Items, schema)
		for value := range strings.SplitSeq(values, ",") {
			of.Enum = append(of.Enum, value)
		}
	}
	for name, bound := range map[string]**float64{"minimum": &schema.Minimum, "maximum": &schema.Maximum} {
		if n, err := strconv.ParseFloat(tag.Get(name), 64); err == nil {
			*bound = &n
		}
	}
	for name, bound := range map[string]**int{"minItems": &schema.MinItems, "maxItems": &schema.MaxItems} {
		if n, err := strconv.Atoi(tag.Get(name)); err == nil {
			*bound = &n
		}
	}
	if value, ok := tag.Lookup("default"); ok {
		if schema.Type == "string" {
			value = strconv.Quote(value)
		}
		schema.Default = []byte(value)
	}
}
