package gateway_test

import (
	"fmt"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestAListedToolHasArgumentNamesThatModelsTake(t *testing.T) {
	s := newShop(t, "    list_tools: [find]\n", nil)
	s.Write("specs/Shop.yaml", `openapi: 3.1.0
info: {title: Shop, version: "1"}
paths: {/items: {get: {operationId: find, parameters: [{name: $top, in: query, required: true, schema: {type: integer}}]}}}`)
	client := s.Serve().Connect()
	schema := client.Request("tools/list", "{}").Get(`result.tools.#(name%"*_find")`)
	harness.Lacks(t, schema.Get("inputSchema").Raw, "$top", "$pages")
	harness.Contains(t, schema.Get("inputSchema.properties.@keys").Raw, schema.Get("inputSchema.required.0").Raw)
	harness.Contains(t, client.Call(schema.Get("name").Str, fmt.Sprintf(`{%s:7}`, schema.Get("inputSchema.required.0").Raw)).Text, "top=7")
	harness.Contains(t, client.Call(schema.Get("name").Str, `{"$top":8}`).Text, "top=8")
}
