package gateway_test

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

// withHost is the settings of the test plugin with its background work, and more keys of its entry.
func withHost(label, more string) string {
	return fmt.Sprintf("apps:\n  probe: {plugin: %s, settings: {host: %s}, %s}\n", harness.Bin("testplugin"), label, more)
}

func TestBackgroundWork(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": withHost("a", ""), "agents/syncer.yaml": "apps: [probe]", "agents/blind.yaml": "apps: []"})
	server := w.Serve()
	started := func(label string, start int) int {
		t.Helper()
		pid, err := strconv.Atoi(server.Await(fmt.Sprintf(`work %s has start %d in process (\d+): <nil>`, label, start)))
		harness.Must(t, err)
		return pid
	}
	ended := func(pid int) {
		t.Helper()
		harness.Eventually(t, "the process has ended", func() bool { return !harness.Alive(pid) })
	}
	client, worker := server.Connect(), harness.Action("probe", "worker")
	identity := func() string { return client.Try("run_action", worker).Get("response_content.[agent,groups]").Raw }

	started("a", 1)
	harness.Equal(t, identity(), `["default",[]]`)
	client.Fail("outcome_unknown", "run_action", harness.Action("probe", "crash_write"))
	pid := started("a", 2) // with no call to start it

	w.Write("patchbay.yaml", withHost("b", "run_as: {agent: syncer, groups: [robots]}"))
	ended(pid)
	started("b", 1)
	harness.Equal(t, identity(), `["syncer",["robots"]]`)

	w.Write("patchbay.yaml", withHost("b", "run_as: {agent: blind}"))
	harness.Eventually(t, "the work has lost the app", func() bool { return client.Try("run_action", worker).Get("error.code").Str == "not_found" })
	w.Write("patchbay.yaml", withHost("c", "run_as: {agent: nobody}"))
	pid = started("c", 1)
	harness.Contains(t, client.Fail("unavailable", "run_action", worker).Text, "apps.probe.run_as.agent", "nobody")
	harness.Contains(t, w.Try("check").String(), "apps.probe.run_as.agent", "nobody")

	w.Write("patchbay.yaml", "apps: {}")
	ended(pid)
	w.Write("patchbay.yaml", withHost("a", ""))
	pid = started("a", 3)
	harness.Equal(t, server.Stop(), 0)
	ended(pid)
}

func TestAPluginAsksAModel(t *testing.T) {
	t.Parallel()
	model := provider.Start(t, func(r *provider.Request) provider.Reply {
		if r.Last().Text == "Which bird?" {
			return provider.Say("An osprey")
		}
		return provider.Say(fmt.Sprintf(`{"model":%q,"images":%d}`, r.Model, len(r.Last().Images)))
	})
	w := harness.NewWorkspace(t, harness.Files{
		"patchbay.yaml": withHost("a", "") + "guardrails: {message: Not here., rules: {birds: {words: [osprey]}}}\n" +
			fmt.Sprintf("providers:\n  one: %s\n  two: %s", model.Settings(provider.OpenAI, "best"), model.Settings(provider.Anthropic, "next")),
		"agents/clerk.yaml": "model: two/auto",
	})
	server := w.Serve()
	clerk := server.ConnectTo("/agent/clerk/mcp", harness.AdminKey)
	ask := func(text string, more ...string) string {
		return harness.Action("probe", "ask", append(more, fmt.Sprintf(`"text":%q`, text))...)
	}
	image := fmt.Sprintf(`"images":[{"filename":"dot.gif","content_base64":%q}],"output_schema":{"type":"object"}`, base64.StdEncoding.EncodeToString([]byte("GIF89a")))
	harness.Equal(t, clerk.Call("run_action", ask("Look", image)).Get("response_content").Raw, `{"model":"next","images":1}`)
	harness.Equal(t, clerk.Call("run_action", ask("Look", image, `"model":"one/best"`)).Get("response_content").Raw, `{"model":"best","images":1}`)
	harness.Contains(t, server.Connect().Fail("not_found", "run_action", ask("Look")).Text, "no model is named", "two/auto")

	for _, blocked := range []string{ask("An osprey?"), ask("Look", `"system":"You are an osprey."`), ask("Which bird?")} {
		harness.Equal(t, clerk.Fail("permission_denied", "run_action", blocked).Get("error.message").Str, "Not here.")
	}
	harness.Equal(t, len(model.Requests()), 3)
	server.Await(`stage=output source="app probe"`)
}
