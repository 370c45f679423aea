package people_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// slot marks the place in a probe's parameters where a name goes.
const slot = "@@@"

// A probe is a request made from what the server lists, so that a new tool or
// resource is covered without being named here.
type probe struct {
	method, params string
	// writes and destroys are the tool's own annotations.
	writes, destroys bool
}

func (p probe) with(name string) string { return strings.ReplaceAll(p.params, slot, name) }

// probes returns, reading ones first, a request for every listing, resource and
// tool that the client is offered, with a slot in each place that takes text.
func probes(c *harness.Client, agent string) []probe {
	all := []probe{{method: "initialize", params: gjson.Get(initialize, "params").Raw}}
	for _, method := range []string{"tools/list", "resources/list", "resources/templates/list", "prompts/list"} {
		all = append(all, probe{method: method, params: "{}"})
	}
	for _, uri := range addresses(c, agent) {
		all = append(all, probe{method: "resources/read", params: fmt.Sprintf(`{"uri":%q}`, uri)})
	}
	all = append(all, probe{method: "tools/call", params: `{"name":"` + slot + `","arguments":{}}`})

	var writing []probe
	for _, tool := range c.Request("tools/list", "{}").Get("result.tools").Array() {
		for _, arguments := range variants(tool.Get("inputSchema")) {
			p := probe{
				method: "tools/call", params: fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool.Get("name").Str, arguments),
				writes: !tool.Get("annotations.readOnlyHint").Bool(), destroys: tool.Get("annotations.destructiveHint").Bool(),
			}
			if p.writes {
				writing = append(writing, p)
			} else {
				all = append(all, p)
			}
		}
	}
	return append(all, writing...)
}

var variable = regexp.MustCompile(`\{[^}]*\}`)

func addresses(c *harness.Client, agent string) (uris []string) {
	for _, uri := range c.Request("resources/list", "{}").Get("result.resources.#.uri").Array() {
		uris = append(uris, uri.Str, strings.Replace(uri.Str, "://"+agent+"/", "://"+slot+"/", 1))
	}
	for _, template := range c.Request("resources/templates/list", "{}").Get("result.resourceTemplates.#.uriTemplate").Array() {
		inKnownApp := strings.Replace(template.Str, "{app}", usable("app_name"), 1)
		uris = append(uris, variable.ReplaceAllString(template.Str, slot), variable.ReplaceAllString(inKnownApp, slot))
	}
	slices.Sort(uris)
	return slices.Compact(uris)
}

// usable is a value with which a call gets past an argument, to the one being probed.
func usable(field string) string {
	switch field {
	case "app_name":
		return "shop"
	case "operationId":
		return "listOrders"
	default:
		return "orders"
	}
}

// variants returns a tool's arguments with the slot in one place at a time, in
// all the required ones, and in none.
func variants(schema gjson.Result) []string {
	places := map[string]bool{}
	build := func(chosen func(path string) bool, optional func(path string) bool) string {
		encoded, _ := json.Marshal(example(schema, "", "", chosen, optional), json.Deterministic(true))
		return string(encoded)
	}
	always, never := func(string) bool { return true }, func(string) bool { return false }
	all := []string{build(never, never), build(always, never), build(func(path string) bool { places[path] = true; return false }, always)}
	for place := range places {
		all = append(all, build(func(path string) bool { return path == place }, func(path string) bool { return strings.HasPrefix(place+".", path+".") }))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// example makes a value for a schema, with the slot in each chosen text and with
// those optional fields that are asked for.
func example(schema gjson.Result, path, field string, chosen, optional func(path string) bool) any {
	if first := schema.Get("enum.0"); first.Exists() {
		return first.Value()
	}
	switch kind := schema.Get("type").String(); {
	case strings.Contains(kind, "boolean"):
		return true
	case strings.Contains(kind, "integer"), strings.Contains(kind, "number"):
		return 1
	case strings.Contains(kind, "array"):
		return []any{example(schema.Get("items"), path, field, chosen, optional)}
	case strings.Contains(kind, "object") && schema.Get("properties").Exists():
		object := map[string]any{}
		for name, property := range schema.Get("properties").Map() {
			if strings.Contains(schema.Get("required").Raw, `"`+name+`"`) || optional(path+"."+name) {
				object[name] = example(property, path+"."+name, name, chosen, optional)
			}
		}
		return object
	case strings.Contains(kind, "object") && path == "":
		return map[string]any{}
	case strings.Contains(kind, "object"): // a free one, such as an action's context
		return map[string]any{"operationId": example(gjson.Result{}, path+".operationId", "operationId", chosen, optional)}
	case chosen(path):
		return slot
	default:
		return usable(field)
	}
}
