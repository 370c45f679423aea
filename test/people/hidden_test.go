package people_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// mark is in the name and in the text of all that is hidden. The texts are also
// about orders, as what is not hidden is, so that a search would find them.
const mark = "hush"

const shopSpec = `openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders: {get: {operationId: listOrders, summary: List orders}}
  /hush/unchosen: {get: {operationId: hush-unchosen, summary: List orders hushtext1}}
  /hush/denied: {get: {operationId: hush-denied, summary: List orders hushtext2}}
`

const ledgerSpec = `openapi: 3.1.0
info: {title: Hush ledger, version: "1"}
paths:
  /hush/ledger: {get: {operationId: hush-entries, summary: List orders hushtext3}}
`

// narrowAgent lacks the ledger, one of the shop's actions, and the files.
const narrowAgent = `apps: [shop]
actions: {shop: [listOrders, hush-denied]}
policy: [{app: shop, actions: [hush-denied], effect: deny}]
contexts: []
skills: []
`

// calling is a workflow that calls one action.
func calling(app, action, text string) string {
	return fmt.Sprintf(`{"description":%q,"nodes":[{"id":"list","type":"action","parameters":{"app_name":%q,"operationId":%q}}]}`, text, app, action)
}

// A world is a gateway in which user-1 keeps things from other users, and the
// agent hush-agent keeps things from the agents sales and support.
type world struct {
	*harness.Workspace
	server *harness.Server
	// names are those of the hidden things, and ids the ones that the gateway gave them.
	names, ids []string
	// texts is how many hidden texts there are: hushtext1 and on.
	texts int
	// keepers are the clients that may see the hidden things, by agent.
	keepers map[string]*harness.Client
	// hiddenCalls counts the requests to the hidden actions.
	hiddenCalls atomic.Int32
}

func path(agent string) string { return "/agent/" + agent + "/mcp" }

func newWorld(t *testing.T, database string) *world {
	w := &world{texts: 10, names: []string{
		"hush-unchosen", "hush-ledger", "hush-entries", "hush-agent", "hush-note", "hush-craft", "hush-sum", "hush-pick", "hush-try", "hush-view",
	}}
	var reply atomic.Value
	upstream := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, mark) {
			w.hiddenCalls.Add(1)
		}
		fmt.Fprint(out, reply.Load())
	}))
	t.Cleanup(upstream.Close)
	w.Workspace = newWorkspace(t, harness.Files{
		"patchbay.yaml": database + fmt.Sprintf(`limits: {calls_per_minute: 0}
apps:
  shop: {base_url: %q, list_tools: [hush-unchosen, hush-denied]}
  hush-ledger: {base_url: %[1]q, list_tools: [hush-entries]}`, upstream.URL),
		"specs/shop.yaml": shopSpec, "specs/hush-ledger.yaml": ledgerSpec,
		"agents/sales.yaml": narrowAgent, "agents/support.yaml": narrowAgent,
		"agents/hush-agent.yaml":     "instructions: Orders hushtext4",
		"contexts/hush-note.md":      "---\napps: [shop]\nsummary: Orders hushtext5\n---\nOrders hushtext5",
		"skills/hush-craft/SKILL.md": "---\nname: hush-craft\ndescription: Orders hushtext6\n---\nOrders hushtext6",

		// These are every agent's, but name what the narrow ones lack.
		"workflows/hush-sum.json":  calling("hush-ledger", "hush-entries", "Orders hushtext7"),
		"workflows/hush-pick.json": calling("Shop", "hush_unchosen", "Orders hushtext8"),
		"workflows/hush-try.json":  calling("shop", "hush-denied", "Orders hushtext9"),
		"templates/hush-view.json": `{"description":"Orders hushtext10","app_name":"hush-ledger",
			"generative_spec":{"root":"a","elements":{"a":{"type":"Text","props":{"text":"Entries"}}}}}`,
		"agents/sales/contexts/orders.md":   "---\napps: [shop, hush-ledger]\n---\nOrders",
		"agents/support/contexts/orders.md": "---\napps: [shop, hush-ledger]\n---\nOrders",
	})
	w.server = w.Serve()
	w.keepers = map[string]*harness.Client{
		"sales":      w.server.ConnectTo(path("sales"), newKey(w.Workspace, "user-1", "sales")),
		"hush-agent": w.server.ConnectTo(path("hush-agent"), newKey(w.Workspace, "user-1", "hush-agent", "--publish")),
	}
	for agent, keeper := range w.keepers {
		reply.Store(strings.Repeat(w.text()+" ", 5000))
		w.keep(keeper.Call("run_action", harness.Action("shop", "listOrders")), "result_id")
		w.makeObjects(keeper, "hush-of-"+strings.TrimPrefix(agent, "hush-"))

		// A tool that is not named above still gets its chance to keep something.
		for _, p := range probes(keeper, agent) {
			if p.writes && !p.destroys && strings.Contains(p.params, slot) {
				keeper.Request(p.method, p.with("hush-any"))
			}
		}
	}
	w.names = append(w.names, "hush-any")
	reply.Store("nothing private")
	return w
}

func (w *world) text() string {
	w.texts++
	return fmt.Sprintf("Orders hushtext%d", w.texts)
}

func (w *world) keep(made harness.Result, field string) {
	if !made.Get(field).Exists() {
		w.T.Fatalf("no %s in %.500s", field, made.Text)
	}
	w.ids = append(w.ids, made.Get(field).Str)
}

func (w *world) makeObjects(keeper *harness.Client, name string) {
	w.names = append(w.names, name)
	w.keep(keeper.Call("add_context", fmt.Sprintf(`{"name":%q,"description":%q,"summary":%[2]q,"apps":["shop"]}`, name, w.text())), "id")
	w.keep(keeper.Call("add_skill", fmt.Sprintf(`{"name":%q,"description":"%s","content":"---\nname: %[1]s\ndescription: %[2]s\n---\n%[2]s"}`, name, w.text())), "id")
	keeper.Call("create_generative_ui_template", fmt.Sprintf(`{"template_id":%q,"description":%q,
		"generative_spec":{"root":"a","elements":{"a":{"type":"Text","props":{"text":%[2]q}}}}}`, name, w.text()))
	keeper.Call("create_workflow", fmt.Sprintf(`{"workflow_id":%q,"description":%q,
		"nodes":[{"id":"gate","type":"approve","parameters":{"message":"={{ $json.why }}"}}]}`, name, w.text()))
	w.keep(keeper.Call("run_workflow", fmt.Sprintf(`{"workflow_id":%q,"inputs":{"why":%q}}`, name, w.text())), "run_id")
}

var resultID = regexp.MustCompile(`result_id\\":\\"([^\\]+)`)

// ask returns how a request ended, and all that it showed, in lower case and with
// any stored results.
func ask(c *harness.Client, p probe, name string) (outcome, shown string) {
	response := c.Request(p.method, p.with(name))
	shown = response.Raw
	for _, stored := range resultID.FindAllStringSubmatch(response.Raw, -1) {
		shown += c.Try("read_result", `{"result_id":"`+stored[1]+`"}`).Text
	}
	return response.Get("error.code").Raw + harness.ResultOf(response).Get("error.code").Str, strings.ToLower(shown)
}

// misspelt is near enough for the name to be suggested, and lacks the mark.
func misspelt(name string) string { return strings.Replace(name, mark, "hsh", 1) }

// decoy has the form of a name or an id, and names nothing.
func decoy(name string) string {
	if strings.HasSuffix(strings.ToLower(name), "a") {
		return name[:len(name)-1] + "b"
	}
	return name[:len(name)-1] + "a"
}

// pry sends every probe with every hidden name. An answer may repeat what the
// client itself has sent, and must not differ from that for a name of nothing.
func (w *world) pry(t *testing.T, c *harness.Client, agent string) {
	hidden := slices.Concat(w.names, w.ids)
	forbidden := regexp.MustCompile(strings.ToLower(strings.Join(append([]string{mark}, w.ids...), "|")))
	for _, p := range probes(c, agent) {
		check := func(name string) (outcome string) {
			outcome, shown := ask(c, p, name)
			shown = strings.ReplaceAll(shown, strings.ToLower(name), "")
			if at := forbidden.FindStringIndex(shown); at != nil {
				t.Errorf("%s %s shows: %.300s", p.method, p.with(name), shown[max(0, at[0]-150):])
			}
			return outcome
		}
		if !strings.Contains(p.params, slot) {
			check(slot)
			continue
		}
		for _, name := range append([]string{"hush-denied"}, w.names...) {
			check(misspelt(name))
		}
		for _, name := range hidden {
			if got, ofNothing := check(name), check(decoy(name)); got != ofNothing {
				t.Errorf("%s %s ends with %q, and with a name of nothing %q", p.method, p.with(name), got, ofNothing)
			}
		}
	}
}

// refused sends every probe, in a session that a good key opened, with a key that
// must get the answer that it gets for an agent that does not exist.
func (w *world) refused(t *testing.T, key string, status int) {
	const agent = "hush-agent"
	session := knock(w.server, path(agent), harness.AdminKey).Header.Get("Mcp-Session-Id")
	want := strings.ReplaceAll(knock(w.server, path(decoy(agent)), key).Body, decoy(agent), agent)
	harness.Lacks(t, strings.ReplaceAll(want, agent, ""), mark)
	for _, p := range probes(w.keepers[agent], agent) {
		message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, p.method, p.with("hush-note"))
		for _, at := range []string{path(agent), "/mcp/" + agent + "/mcp"} {
			got := w.server.Do(http.MethodPost, at, message, "Authorization", "Bearer "+key, "Mcp-Session-Id", session)
			if got.Status != status || got.Body != want {
				t.Errorf("%s %s: got %d %.300s, want %d %s", at, message, got.Status, got.Body, status, want)
			}
		}
	}
}

// seenByKeepers is what the reading probes show to those who may see it.
func (w *world) seenByKeepers() (texts []string) {
	text := regexp.MustCompile(`hushtext\d+`)
	for agent, keeper := range w.keepers {
		for _, p := range probes(keeper, agent) {
			for _, name := range slices.Concat(w.names, w.ids) {
				if !p.writes {
					_, shown := ask(keeper, p, name)
					texts = append(texts, slices.Compact(text.FindAllString(shown, -1))...)
				}
				if !strings.Contains(p.params, slot) {
					break
				}
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func TestNothingHiddenAppears(t *testing.T) {
	eachDatabase(t, func(t *testing.T, database string) {
		w := newWorld(t, database)
		revoked := newKey(w.Workspace, "user-1", "hush-agent")
		harness.Equal(t, knock(w.server, path("hush-agent"), revoked).Status, http.StatusOK)
		w.Run("key", "revoke", revoked)
		otherAgents, otherUsers := newKey(w.Workspace, "user-1", "support"), newKey(w.Workspace, "user-2", "sales")
		before := w.hiddenCalls.Load()

		t.Run("no key", func(t *testing.T) { w.refused(t, "", http.StatusUnauthorized) })
		t.Run("a revoked key", func(t *testing.T) { w.refused(t, revoked, http.StatusUnauthorized) })
		t.Run("another agent's key", func(t *testing.T) {
			w.refused(t, otherAgents, http.StatusNotFound)
			w.pry(t, w.server.ConnectTo(path("support"), otherAgents), "support")
		})
		t.Run("another user", func(t *testing.T) { w.pry(t, w.server.ConnectTo(path("sales"), otherUsers), "sales") })
		harness.Equal(t, w.hiddenCalls.Load(), before)

		// The same probes reach every hidden text, and none has been changed or deleted.
		if seen := w.seenByKeepers(); len(seen) != w.texts {
			t.Errorf("of %d hidden texts, their keepers see %q", w.texts, seen)
		}
	})
}
