// Package workflows tests runs and approvals through the real binaries.
package workflows

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	h "github.com/patchbay-gateway/patchbay/test/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

const ledgerSpec = `openapi: 3.1.0
info: {title: Ledger, version: "1"}
paths:
  /entries/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {operationId: read, responses: {"200": {$ref: "#/components/responses/Entry"}}}
    post: {operationId: write, requestBody: {$ref: "#/components/requestBodies/Any"}, responses: {"200": {$ref: "#/components/responses/Entry"}}}
    put:
      operationId: keyedWrite
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {$ref: "#/components/requestBodies/Any"}
      responses: {"200": {$ref: "#/components/responses/Entry"}}
components:
  requestBodies:
    Any: {content: {application/json: {schema: {type: object}}}}
  responses:
    Entry:
      description: The entry.
      content:
        application/json:
          schema: {type: object, required: [name, times], properties: {name: {type: string}, times: {type: integer}, body: {}}}
`

// A ledger is an upstream that counts the requests for each name, and can hold
// them back or refuse them.
type ledger struct {
	url string
	// before, if set, is called for each request once it has been counted.
	before func(*http.Request)

	hungUp   sync.Map
	mu       sync.Mutex
	requests map[string][]request
	holds    map[string]chan struct{}
	statuses map[string][]int
}

type request struct {
	key, authorization string
	at                 time.Time
}

func newLedger(t testing.TB) *ledger {
	l := &ledger{requests: map[string][]request{}, holds: map[string]chan struct{}{}, statuses: map[string][]int{}}
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/entries/")
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	l.mu.Lock()
	l.requests[name] = append(l.requests[name], request{r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization"), time.Now()})
	times, hold, status := len(l.requests[name]), l.holds[name], http.StatusOK
	if queue := l.statuses[name]; len(queue) > 0 {
		status, l.statuses[name] = queue[0], queue[1:]
	}
	l.mu.Unlock()
	if l.before != nil {
		l.before(r)
	}
	if hold != nil {
		select {
		case <-hold:
		case <-r.Context().Done():
			l.hungUp.Store(name, true)
			return
		}
	}
	if len(body) == 0 {
		body = []byte("null")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"name":%q,"times":%d,"body":%s}`, name, times, body)
}

// hold keeps the replies for a name back until release is called.
func (l *ledger) hold(name string) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hold := make(chan struct{})
	l.holds[name] = hold
	return func() { close(hold) }
}

// refuse answers the next requests for a name with the statuses.
func (l *ledger) refuse(name string, statuses ...int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statuses[name] = statuses
}

func (l *ledger) seen(name string) []request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests[name]
}

func (l *ledger) await(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		h.Eventually(t, "the ledger has a request for "+name, func() bool { return len(l.seen(name)) > 0 })
	}
}

func (l *ledger) awaitHangUp(t testing.TB, name string) {
	t.Helper()
	h.Eventually(t, "the request for "+name+" is given up", func() bool { _, ok := l.hungUp.Load(name); return ok })
}

// counts fails the test unless the requests so far are as in "a=1 b=0".
func (l *ledger) counts(t testing.TB, want string) {
	t.Helper()
	var got []string
	for pair := range strings.FieldsSeq(want) {
		name, _, _ := strings.Cut(pair, "=")
		got = append(got, fmt.Sprintf("%s=%d", name, len(l.seen(name))))
	}
	h.Equal(t, strings.Join(got, " "), want)
}

// workspace has the ledger as an app. Its settings end inside that app's entry.
func (l *ledger) workspace(t testing.TB, more string) *h.Workspace {
	return h.NewWorkspace(t, h.Files{
		"specs/ledger.yaml": ledgerSpec,
		"patchbay.yaml":     fmt.Sprintf("apps:\n  ledger:\n    base_url: %s\n%s", l.url, more),
	})
}

// start serves a workspace with a new ledger.
func start(t *testing.T, more string) (*ledger, *h.Workspace, *h.Server, *h.Client) {
	t.Helper()
	l := newLedger(t)
	w := l.workspace(t, more)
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
