package sdk

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf derives the JSON Schema of a Go type.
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
	return json.Marshal(schema)
}
