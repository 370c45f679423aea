//go:build integration

package gateway_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestTheOfficialClients(t *testing.T) {
	t.Parallel()
	w := harness.Helpdesk(t, "")
	settings := w.Run("connect", "cursor").Get("mcpServers.patchbay")
	stdio := []string{settings.Get("command").Str}
	for _, argument := range settings.Get("args").Array() {
		stdio = append(stdio, argument.Str)
	}
	use := func(target ...string) {
		for version, protocol := range map[string]string{"v1": "", "v2": "2026-07-28"} {
			var log strings.Builder
			node := exec.Command("node", append([]string{harness.Root("test/node/client.mjs"), version}, target...)...)
			node.Stderr = &log
			output, err := node.Output()
			if err != nil {
				t.Fatalf("%s with %s: %v\n%s", version, target[0], err, &log)
			}
			got := gjson.ParseBytes(output)
			harness.Equal(t, got.Get("protocol").Str, protocol)
			harness.Contains(t, got.Get("instructions").Str, "helpdesk")
			harness.Contains(t, got.Get("tools").Raw, "search_actions")
			harness.Equal(t, got.Get("[parameters.subject.required,schema.properties.subject.type]").Raw, `[true,"string"]`)
			harness.Equal(t, got.Get("result.[status_code,response_content.subject]").Raw, `[201,"From the SDK"]`)
		}
	}
	use(stdio...)
	use(w.Serve().URL+"/mcp", harness.AdminKey)
}
