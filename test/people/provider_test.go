//go:build integration

package people_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestTheOfficialClientsConnectWithOnlyTheURL(t *testing.T) {
	t.Parallel()
	script := harness.Root("test/node/oauth.mjs")
	issuer := harness.Start(t, exec.Command("node", script, "provider")).Await(`issuer (\S+)\n`)
	w := harness.Helpdesk(t, "oidc:\n  issuer: "+issuer+"\n  scopes: [mcp]\n  groups: {staff: {agents: [default]}}\n")
	server := w.Serve()
	connect := func(version, url, account string) gjson.Result {
		var log strings.Builder
		node := exec.Command("node", script, version, url, account)
		node.Stderr = &log
		output, err := node.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", version, err, &log)
		}
		return gjson.ParseBytes(output)
	}

	first := connect("v1", server.URL+"/mcp", "staff-1")
	second := connect("v2", strings.Replace(server.URL, "127.0.0.1", "localhost", 1)+"/mcp/default/mcp", "staff-2")
	for _, got := range []gjson.Result{first, second} {
		harness.Equal(t, got.Get("[error,result.status_code,result.response_content.subject]").Raw, `[201,"Signed in"]`)
	}
	harness.Contains(t, connect("v1", server.URL+"/mcp", "guest-1").Get("error").Str, "guest-1 is in no group")
	harness.Equal(t, w.Run("user", "list", "--json").Get("#.[name,provider_groups.0]").Raw, `[["staff-1","staff"],["staff-2","staff"]]`)

	token := first.Get("token").Str
	harness.Equal(t, knock(server, "/mcp", token).Status, http.StatusOK)
	harness.Contains(t, knock(server, "/agent/default/mcp", token).Body, "its audience is")
	harness.Contains(t, knock(w.Serve(), "/mcp", token).Body, "its audience is")
	w.Run("user", "disable", "staff-1")
	harness.Equal(t, knock(server, "/mcp", token).Status, http.StatusForbidden)
}
