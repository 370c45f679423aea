package appian_test

import (
	"fmt"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestAgentsAsDesignObjects(t *testing.T) {
	t.Parallel()
	const calls = 22
	begin, finish := make(chan struct{}), make(chan struct{})
	model := provider.Start(t, func(r *provider.Request) provider.Reply {
		switch step := r.Step(); {
		case r.Model == "broken":
			return provider.Fail(403)
		case r.Model == "silent":
			return provider.Reply{Text: "Hm hm", Hold: make(chan struct{})}
		case step == 0 && r.Model == "best":
			return provider.Reply{Text: "Let me see", Hold: begin}.And("appian_double", `{"n":73519}`)
		case step < calls:
			return provider.Call("appian_double", `{"n":73519}`)
		}
		return provider.Reply{Text: "It is urgent.", Hold: finish}.And("set_outputs", `{"urgent":true}`)
	})
	const tools = "apps: [appian]\nactions: {appian: [double]}\n"
	w := harness.NewWorkspace(t, harness.Files{
		"patchbay.yaml":       "providers:\n  local: " + model.Settings(provider.Anthropic, "best", "eager", "broken", "silent"),
		"appian/rules.yaml":   "rules: {double: {inputs: {n: integer}, expression: n * 2}}",
		"agents/triage.yaml":  tools + "description: Sorts tickets\nmodel: local/best\npublished: true\ninputs: {ticket: integer}\noutputs: {urgent: boolean}",
		"agents/eager.yaml":   tools + "model: local/eager\npublished: true\nmax_tool_calls: 1",
		"agents/broken.yaml":  tools + "model: local/broken\npublished: true",
		"agents/silent.yaml":  tools + "model: local/silent\npublished: true",
		"agents/private.yaml": tools + "model: local/best",
		"agents/payroll.yaml": tools + "model: local/best\npublished: true\nviewers: [finance]",
	})
	server := w.Serve()
	as := func(user string) *harness.Client {
		return server.ConnectTo(listedToolsPath, w.Run("key", "create", "--user", user, "--agent", "default", "--json").Get("key").Str)
	}
	rep1, rep2 := as("rep1"), as("rep2")
	of := func(run harness.Result) string {
		return fmt.Sprintf(`{"invocationId":%s}`, run.Get("invocationId").Raw)
	}
	await := func(run harness.Result, path, want string) (now harness.Result) {
		t.Helper()
		harness.Eventually(t, path+" is "+want, func() bool {
			now = rep1.Call("appian_get_agent_status", of(run))
			return now.Get(path).String() == want
		})
		return now
	}

	harness.Equal(t, rep1.Call("appian_search_tools", `{"type":"AGENT"}`).Get("tools.#.toolId").Raw, `["broken","eager","silent","triage"]`)
	harness.Equal(t, rep1.Call("appian_get_tool_schema", `{"toolId":"triage"}`).Get("[invokeWith,inputSchema.required,outputSchema.required]").Raw,
		`["appian_invoke_agent",["ticket"],["urgent"]]`)
	rep1.Fail("NOT_FOUND", "appian_invoke_agent", `{"toolId":"private","message":"Go"}`)
	rep1.Fail("NOT_FOUND", "appian_invoke_agent", `{"toolId":"payroll","message":"Go"}`)
	harness.Contains(t, rep1.Fail("invalid_argument", "appian_invoke_agent", `{"toolId":"triage","message":"Go"}`).Text, "inputs.ticket")

	run := rep1.Call("appian_invoke_agent", `{"toolId":"triage","message":"Sort it","inputs":{"ticket":7}}`)
	harness.Equal(t, run.Get("[status,numToolCalls,steps,nextPollHint.pollAfterMs]").Raw, `["RUNNING",0,5000]`)
	rep2.Fail("NOT_FOUND", "appian_get_agent_status", of(run))
	rep1.Fail("NOT_FOUND", "appian_get_process_status", fmt.Sprintf(`{"processId":%s}`, run.Get("invocationId").Raw))
	close(begin)
	working := await(run, "steps.19.index", fmt.Sprint(calls-1))
	harness.Equal(t, working.Get("[status,numToolCalls,steps.#,steps.0.index]").Raw, `["RUNNING",22,20,2]`)
	harness.Lacks(t, working.Get("steps.#.summary").Raw, "73519", "147038")
	close(finish)
	done := await(run, "status", "COMPLETED")
	harness.Equal(t, done.Get("[response,outputs,nextPollHint,error]").Raw, `["It is urgent.",{"urgent":true}]`)
	harness.Contains(t, done.Text, "completedAt")
	harness.Equal(t, server.Connect().Call("appian_get_agent_status", of(run)).Text, done.Text)

	start := func(name string) harness.Result {
		return rep1.Call("appian_invoke_agent", fmt.Sprintf(`{"toolId":%q,"message":"Go"}`, name))
	}
	harness.Contains(t, await(start("eager"), "status", "SYSTEM_CANCELED").Get("error.message").Str, "limit of 1 tool calls")
	harness.Contains(t, await(start("broken"), "status", "FAILED").Get("error.message").Str, "403")
	run = start("silent")
	w.Run("agent", "stop", run.Get("invocationId").Str)
	await(run, "status", "CANCELLED_BY_USER")
}
