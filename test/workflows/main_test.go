// Package workflows tests runs and approvals through the real binaries.
package workflows

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/ledger"
)

func TestMain(m *testing.M) { h.Main(m) }

// start serves a workspace with a new ledger.
func start(t *testing.T, more string) (*ledger.Ledger, *h.Workspace, *h.Server, *h.Client) {
	t.Helper()
	l := ledger.Start(t)
	w := l.Workspace(t, more)
	server := w.Serve()
	return l, w, server, server.Connect()
}

// node makes a node of its parameters and its other members, as JSON without braces.
func node(id, kind, parameters string, members ...string) string {
	return with(fmt.Sprintf(`{"id":%q,"type":%q,"parameters":{%s}}`, id, kind, parameters), members...)
}

// act makes a node that calls the ledger, with the node's id as the entry's name.
func act(id, operation string, members ...string) string {
	return actWith(id, operation, `"name":`+strconv.Quote(id), members...)
}

func actWith(id, operation, context string, members ...string) string {
	return node(id, "action", fmt.Sprintf(`"app_name":"ledger","operationId":%q,"context":{%s}`, operation, context), members...)
}

// output makes the node "out".
func output(expression string) string {
	return node("out", "output", `"value":`+strconv.Quote("={{ "+expression+" }}"))
}

// flow makes a definition. Its edges are written "a>b>c a:1>d", with ports after colons.
func flow(id, edges string, nodes ...string) string {
	type target struct {
		Node string `json:"node"`
	}
	connections := map[string]map[string][][]target{}
	for chain := range strings.FieldsSeq(edges) {
		stops := strings.Split(chain, ">")
		for i, stop := range stops[:len(stops)-1] {
			from, digit, _ := strings.Cut(stop, ":")
			to, _, _ := strings.Cut(stops[i+1], ":")
			port, _ := strconv.Atoi(digit)
			ports := connections[from]["main"]
			for len(ports) <= port {
				ports = append(ports, []target{})
			}
			ports[port] = append(ports[port], target{to})
			connections[from] = map[string][][]target{"main": ports}
		}
	}
	encoded, _ := json.Marshal(connections)
	return fmt.Sprintf(`{"workflow_id":%q,"description":"A test","nodes":[%s],"connections":%s}`, id, strings.Join(nodes, ","), encoded)
}

// runFlow saves a workflow as "w" and runs it, with more arguments for run_workflow.
func runFlow(c *h.Client, edges string, nodes []string, arguments ...string) h.Result {
	c.T.Helper()
	c.Call("create_workflow", flow("w", edges, nodes...))
	return c.Try("run_workflow", with(`{"workflow_id":"w"}`, arguments...))
}

const noWait = `"wait_seconds":0`

// about makes the arguments of a tool that is about a run.
func about(run h.Result, members ...string) string {
	id := run.Get("run_id")
	if !id.Exists() {
		id = run.Get("error.run_id")
	}
	return with(`{"run_id":`+id.Raw+`}`, members...)
}

const (
	approve  = `"decision":"approve"`
	reject   = `"decision":"reject"`
	withData = `"include_data":true`
)

// await returns a run once it has ended, or come to a new wait.
func await(c *h.Client, run h.Result) h.Result {
	c.T.Helper()
	return c.Try("get_workflow_run", about(run, `"wait_seconds":25`, withData))
}

// has fails the test unless the run has the values, given as paths and texts in turn.
func has(t testing.TB, run h.Result, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := run.Get(pairs[i]).String(); got != pairs[i+1] {
			t.Fatalf("%s is %q, want %q, in %s", pairs[i], got, pairs[i+1], run.Text)
		}
	}
}

// connectAs opens a session of the default agent with a new key.
func connectAs(w *h.Workspace, server *h.Server, user string, flags ...string) *h.Client {
	w.T.Helper()
	key := w.Run(append([]string{"key", "create", "--user", user, "--agent", "default", "--json"}, flags...)...).Get("key").Str
	// Ask until the server has heard of the key.
	h.Eventually(w.T, "the key works", func() bool {
		return server.Do(http.MethodPost, "/mcp", "{}", "Authorization", "Bearer "+key).Status != http.StatusUnauthorized
	})
	return server.ConnectTo("/mcp", key)
}

// with adds members, if there are any, to an object.
func with(object string, members ...string) string {
	if len(members) == 0 {
		return object
	}
	return h.With(object, members...)
}
