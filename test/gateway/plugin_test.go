package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestAPluginKnowsItsCallerAndCallsBack(t *testing.T) {
	s := newShop(t, withTestPlugin()+"    concurrency: 1\n", nil)
	server := s.Serve()
	client := server.Connect()

	who := client.Call("run_action", harness.With(harness.Action("probe", "whoami"), `"reasoning":"to see"`, `"customer_execution_context":{"tenant":7}`))
	harness.Equal(t, who.Get("response_content.[user,agent,user_input,reasoning,context]").Raw, `["owner","default","test","to see",{"tenant":7}]`)

	relay := func(app, action, arguments string) string {
		return harness.Action("probe", "relay", `"app":"`+app+`","action":"`+action+`","arguments":`+arguments)
	}
	harness.Equal(t, client.Call("run_action", relay("shop", "getItem", `{"id":5}`)).Get("response_content").Str, "GET /items/5 ")
	// With one call at a time, a plugin can still call its own app.
	harness.Equal(t, client.Call("run_action", relay("probe", "whoami", `{}`)).Get("response_content.user").Str, "owner")
	client.Fail("invalid_argument", "run_action", relay("shop", "getItem", `{}`))
	endless := strings.Repeat(`{"app":"probe","action":"relay","arguments":`, 10) + "{}" + strings.Repeat("}", 10)
	client.Fail("too_large", "run_action", relay("probe", "relay", endless))

	ranked := client.Call("run_action", harness.Action("probe", "rank", `"query":"invoices","texts":["a lamp","an unpaid invoice"]`))
	harness.Equal(t, ranked.Get("response_content.#.index").Raw, "[1]")

	// An action that its plugin marks is a tool of its own, in Agent mode.
	harness.Equal(t, client.Call("whoami", "{}").Get("agent").Str, "default")
	harness.Equal(t, slices.Contains(server.ConnectTo("/mcp/default/mcp", harness.AdminKey).Tools(), "whoami"), false)
}

func TestAPluginGetsNoSecretsFromTheEnvironment(t *testing.T) {
	client := newShop(t, withTestPlugin(), nil).Serve().Connect()
	environment := client.Call("run_action", harness.Action("probe", "env")).Text
	harness.Contains(t, environment, "PATH")
	harness.Lacks(t, environment, harness.AdminKey, "SHOP_TOKEN")
}

func TestACrashFailsOnlyItsOwnCalls(t *testing.T) {
	client := newShop(t, withTestPlugin()+"limits: {calls_per_minute: 0}\n", nil).Serve().Connect()
	defer keepCalling(client)()
	client.Fail("unavailable", "run_action", harness.Action("probe", "crash"))
	client.Call("run_action", harness.Action("probe", "echo"))
	client.Fail("outcome_unknown", "run_action", harness.Action("probe", "crash_write"))
	client.Call("run_action", harness.Action("probe", "echo"))
}

func TestNoProcessOutlivesAKilledGateway(t *testing.T) {
	server := newShop(t, withTestPlugin(), nil).Serve()
	pids := server.Connect().Call("run_action", harness.Action("probe", "spawn")).Get("response_content.@values").Array()
	harness.Equal(t, len(pids) == 2 && harness.Alive(int(pids[1].Int())), true)
	server.Kill()
	for _, pid := range pids {
		harness.Eventually(t, "process "+pid.Raw+" is gone", func() bool { return !harness.Alive(int(pid.Int())) })
	}
}
