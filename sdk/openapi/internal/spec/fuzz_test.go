package spec_test

import (
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/spec"
)

func FuzzCompile(f *testing.F) {
	f.Add(`{"openapi":"3.1.0","paths":{"/a/{id}":{"parameters":[{"$ref":"#/components/parameters/p"}],"post":{"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/s"}}}}}}},
		"components":{"parameters":{"p":{"in":"path","name":"id"}},"schemas":{"s":{"allOf":[{"properties":{"s":{"$ref":"#/components/schemas/s"}}}],"nullable":true}}}}`)
	f.Add("swagger: '2.0'\nhost: h\nx: &x {in: formData, name: f, type: array, items: {type: file}}\npaths:\n  /a:\n    put: {parameters: [*x], responses: {200: {schema: {type: string}}}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		manifest, err := spec.Compile(t.Context(), spec.Options{FS: fstest.MapFS{"api.yaml": {Data: []byte(text)}}, Root: "api.yaml"})
		if err != nil {
			return
		}
		if _, err := json.Marshal(manifest); err != nil {
			t.Errorf("the manifest cannot be sent: %v", err)
		}
	})
}
