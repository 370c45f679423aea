package gateway_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func ids(result harness.Result) string {
	var found []string
	for _, id := range result.Get("#.operationId").Array() {
		found = append(found, id.Str)
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

// wideSpec has n operations.
func wideSpec(n int) string {
	spec := "openapi: 3.0.3\ninfo: {title: Wide, version: '1'}\nservers: [{url: 'http://127.0.0.1:1'}]\npaths:\n"
	for i := range n {
		spec += fmt.Sprintf("  /widgets%d:\n    get: {operationId: getWidget%d, summary: Get widget number %d}\n", i, i, i)
	}
	return spec
}

func TestSearchFilters(t *testing.T) {
	client := newShop(t, "    actions: {getItem: {rating: 1}, deleteItem: {rating: 9}}\n"+withTestPlugin(), nil).Serve().Connect()
	for arguments, want := range map[string]string{
		`{"query":"item","action_type":"delete"}`:    "deleteItem",
		`{"resource":"Items","action_type":"add"}`:   "items_create",
		`{"query":"item","max_rating":1}`:            "getItem",
		`{"min_rating":9}`:                           "deleteItem",
		`{"query":"item","required_input":"price"}`:  "items_create",
		`{"required_input":"id","max_results":1}`:    "getItem",
		`{"query":"replaceItem","max_results":1}`:    "replaceItem",
		`{"query":"picture","app_name":"PROBE"}`:     "image",
		`{"app_name":"shop","action_type":"update"}`: "replaceItem",
	} {
		harness.Equal(t, ids(client.Call("search_actions", arguments)), want)
	}
	summary := client.Call("search_actions", `{"query":"getItem","detail_level":"summary"}`).Get("0")
	harness.Equal(t, summary.Raw, `{"app_name":"shop","operationId":"getItem","description":"Get one item","action_type":"get",`+
		`"required_inputs":["id"]}`)
	harness.Equal(t, client.Call("search_actions", `{"query":"getItem"}`).Get("0.[resource,rating,read_only]").Raw, `["item",1,true]`)

	none := client.Call("search_actions", `{"query":"send gmail email"}`)
	harness.Equal(t, none.Get("actions").Raw, "[]")
	harness.Contains(t, none.Get("suggestions").Raw, "probe, shop")
	client.Fail("invalid_argument", "search_actions", `{"action_type":"remove"}`)
}

func TestListActions(t *testing.T) {
	client := newShop(t, withTestPlugin(), nil).Serve().Connect()
	all := client.Call("list_actions", `{"requests":[{"app_name":"Shop","detail_level":"summary"}]}`)
	harness.Equal(t, ids(all), "deleteItem getItem items_create listItems replaceItem")
	harness.Lacks(t, all.Text, "parameters")

	both := client.Call("list_actions", `{"requests":[{"app_name":"shop","operationIds":["items.create"]},{"app_name":"probe","operationIds":["wait"]}]}`)
	harness.Equal(t, both.Get("shop.0.parameters.price.[type,required]").Raw, `["number",true]`)
	harness.Equal(t, both.Get("probe.0.parameters.ms.type").Str, "integer")

	unknown := client.Fail("not_found", "list_actions", `{"requests":[{"app_name":"shop","operationIds":["getItme","getItem","lstItems"]}]}`)
	harness.Equal(t, unknown.Get("error.problems.#.suggestions.0").Raw, `["getItem","listItems"]`)
}

func TestLongListsStayWithinTheResultLimit(t *testing.T) {
	t.Parallel()
	const limit, operations = 6000, 200
	w := harness.NewWorkspace(t, harness.Files{
		"specs/wide.yaml": wideSpec(operations), "patchbay.yaml": fmt.Sprintf("limits: {result_bytes: %d}", limit),
	})
	client := w.Serve().Connect()
	within := func(result harness.Result) harness.Result {
		if len(result.Text) > limit {
			t.Errorf("%d bytes: %.200s", len(result.Text), result.Text)
		}
		return result
	}
	seen := map[string]bool{}
	for offset := "0"; offset != ""; {
		page := within(client.Call("list_actions", `{"requests":[{"app_name":"wide","offset":`+offset+`}]}`))
		for _, id := range page.Get("#.operationId").Array() {
			seen[id.Str] = true
		}
		offset = page.Get("#.next_offset|0").Raw
	}
	harness.Equal(t, len(seen), operations)
	oneByOne := func(n int) string {
		return `{"requests":[` + strings.Join(slices.Repeat([]string{`{"app_name":"wide","operationIds":["getWidget1"]}`}, n), ",") + `]}`
	}
	harness.Equal(t, within(client.Call("list_actions", oneByOne(10))).Get("wide.#.parameters|#").Int(), 10)
	client.Fail("too_large", "list_actions", oneByOne(101))
	within(client.Fail("not_found", "list_actions", `{"requests":[{"app_name":"wide","operationIds":[`+strings.Repeat(`"x",`, 500)+`"x"]}]}`))
	harness.Equal(t, within(client.Call("search_actions", `{"query":"widget","max_results":15}`)).Get("#").Int(), 15)

	apps := within(client.Call("list_available_apps", `{"max_action_summary":1000}`))
	harness.Equal(t, apps.Get("0.[app_name,total_actions,truncated]").Raw, `["wide",200,true]`)
	harness.Equal(t, client.Call("list_available_apps", `{}`).Get("0.action_summaries.#").Int(), 20)
	harness.Lacks(t, client.Call("list_available_apps", `{"include_action_summaries":false}`).Text, "action_summaries")
}

func TestTheToolListSuitsStrictClients(t *testing.T) {
	s := newShop(t, "", nil)
	s.Write("specs/wide.yaml", wideSpec(300))
	server := s.Serve()
	agentMode, mcpMode := server.ConnectTo("/agent/default/mcp", harness.AdminKey), server.ConnectTo("/mcp/default/mcp", harness.AdminKey)

	if list := mcpMode.Request("tools/list", "{}").Raw; len(list) >= 14000 {
		t.Errorf("tools/list in MCP mode has %d bytes", len(list))
	}
	harness.Contains(t, strings.Join(mcpMode.Tools(), " "), "list_actions", "search_actions", "run_action_batch", "run_multi_actions", "read_action", "read_result")
	harness.Lacks(t, strings.Join(mcpMode.Tools(), " "), "get_instructions", "list_available_apps")
	harness.Equal(t, slices.Equal(s.Stdio("--mode", "mcp").Tools(), mcpMode.Tools()), true)
	harness.Contains(t, mcpMode.Request("tools/call", `{"name":"get_instructions"}`).Get("error.message").Str, "not found")

	name := regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	for _, tool := range agentMode.Request("tools/list", "{}").Get("result.tools").Array() {
		schema := tool.Get("inputSchema")
		reads := regexp.MustCompile(`^(get|list|read|search|show)_`).MatchString(tool.Get("name").Str)
		if !name.MatchString(tool.Get("name").Str) || tool.Get("description").Str == "" ||
			schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() || strings.Contains(schema.Raw, `"$ref"`) ||
			tool.Get("annotations.readOnlyHint").Bool() != reads || reads && tool.Get("annotations.destructiveHint").Bool() {
			t.Errorf("a strict client would refuse, or be misled by: %s", tool.Raw)
		}
	}
	// A model that never searches is still told what there is, and how to use it.
	harness.Contains(t, mcpMode.Greeting.Get("instructions").Str, "shop, wide", "search_actions", "run_action")
	harness.Equal(t, agentMode.Call("get_instructions", "{}").Get("apps.#.app_name").Raw, `["shop","wide"]`)
}

func TestResources(t *testing.T) {
	server := newShop(t, "    actions: {getItem: {name: items/get}}\n", nil).Serve()
	agentMode, mcpMode := server.Connect(), server.ConnectTo("/mcp/default/mcp", harness.AdminKey)
	read := func(client *harness.Client, uri string) gjson.Result {
		return client.Request("resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
	}
	content := func(client *harness.Client, uri string) gjson.Result {
		return gjson.Parse(read(client, uri).Get("result.contents.0.text").Str)
	}
	for _, resource := range agentMode.Request("resources/list", "{}").Get("result.resources").Array() {
		if uri := resource.Get("uri").Str; read(agentMode, uri).Get("result.contents.0.text").Str == "" {
			t.Errorf("%s is listed but cannot be read", uri)
		}
	}
	harness.Contains(t, mcpMode.Request("resources/templates/list", "{}").Raw, "patchbay://default/apps/{app}/actions/{operationId}")
	harness.Equal(t, content(mcpMode, "apigene://default/apps/Shop/actions").Get("#").Int(), 5)
	for _, id := range []string{"items/get", "items%2Fget"} {
		harness.Equal(t, content(mcpMode, "patchbay://default/apps/shop/actions/"+id).Get("input_schema.properties.id.type").Str, "integer")
	}
	harness.Equal(t, content(agentMode, "patchbay://default/apps").Get("0.app_name").Str, "shop")
	for _, uri := range []string{"patchbay://default/apps", "patchbay://other/apps/shop/actions", "patchbay://default/apps/shop/actions/none"} {
		harness.Equal(t, read(mcpMode, uri).Get("error.code").Int(), -32002)
	}
}

func TestOperatorsReshapeActions(t *testing.T) {
	s := newShop(t, `    pin: {shop: 007}
    list_tools: [stock]
    actions:
      "*Item": {hide: true}
      getItem: {hide: false, name: stock, description: Look up what is on the shelf, rating: 2}
      items_create: {pin: {price: 9.50}, read_only: true}
`, nil)
	client := s.Serve().Connect()
	harness.Equal(t, ids(client.Call("list_actions", `{"requests":[{"app_name":"shop"}]}`)), "items_create listItems stock")
	harness.Equal(t, client.Call("search_actions", `{"query":"shelf"}`).Get("0.[operationId,rating]").Raw, `["stock",2]`)
	harness.Lacks(t, client.Fail("not_found", "run_action", harness.Action("shop", "deleteItems")).Get("error.suggestions").Raw, "deleteItem")
	client.Fail("not_found", "run_action", harness.Action("shop", "deleteItem", `"id":1`))

	harness.Equal(t, client.Call("run_action", harness.Action("shop", "listItems")).Get("response_content").Str, "GET /items?shop=007 ")
	client.Fail("invalid_argument", "run_action", harness.Action("shop", "listItems", `"$query":{"shop":"other"}`))
	harness.Contains(t, client.Call("read_action", harness.Action("shop", "items_create", `"name":"x"`)).Get("response_content").Str, `"price":9.50`)
	harness.Lacks(t, client.Call("list_actions", `{"requests":[{"app_name":"shop","operationIds":["items_create"]}]}`).Text, "price")

	harness.Equal(t, client.Call("shop_stock", `{"id":3}`).Get("response_content").Str, "GET /items/3 ")
}

func TestRequestsForLargeActionsShareTheResultLimit(t *testing.T) {
	s := newShop(t, "    actions: {getItem: {description: "+strings.Repeat("word ", 400)+"}}\nlimits: {result_bytes: 6000}\n", nil)
	const request = `{"app_name":"shop","operationIds":["getItem"]}`
	list := s.Serve().Connect().Call("list_actions", `{"requests":[`+strings.Repeat(request+",", 4)+request+`]}`)
	harness.Equal(t, list.Get("shop.#.parameters|#").Int(), 5)
	harness.Equal(t, len(list.Text) <= 6000, true)
}
