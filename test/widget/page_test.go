//go:build integration

package widget_test

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestAPluginsPagesWorkInAHost(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"patchbay.yaml": "apps: {probe: {plugin: " + harness.Bin("testplugin") + ", actions: {overview: {name: summary}}}}",
	})
	h := newHost(t, w.Serve(), "/mcp")
	h.call("run_action_ui", harness.Action("probe", "counter", `"n":1,"tags":["a"]`), "Counting", "at 1 with [a]")
	h.widget.ClickText("button", "More")
	h.widget.WaitText("at 2 with [a]")
	h.widget.ClickText("button", "More")
	h.widget.Text("[role=alert]")
	h.widget.ClickText("button", "Leave")
	h.widget.WaitText("Overview", "Seen by")

	h.call("run_multi_actions_ui", `{"actions":[`+harness.Action("probe", "counter")+","+harness.Action("probe", "summary")+`]}`, "at 0 with []", "Seen by")
	h.widget.ClickText("button", "More")
	h.widget.WaitText("at 1 with []", "Seen by")
}
