package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

const (
	overview = "/console/apps/probe/pages/overview"
	counter  = "/console/apps/probe/pages/counter"
)

func TestPluginsPages(t *testing.T) {
	t.Parallel()
	w := workspace(t)
	w.Write("agents/blind.yaml", "policy: [{actions: [overview], effect: deny}]\n")
	s := w.Serve()
	_, key := newKey(w, "--user", "agent-1", "--all-agents")

	t.Run("are drawn for their viewer", func(t *testing.T) {
		v := signIn(t, s, key)
		v.get(v.get("/console/apps/probe").find(`class="button" href="([^"]*/pages/[^"]*)"`)).is(http.StatusOK).has(`"viewer":"agent-1"`)
		v.do(http.MethodPost, "/console/call", strings.NewReader(`{"name":"add_context"}`)).is(http.StatusNotFound)
	})
	t.Run("are in the menu unless they are unlisted", func(t *testing.T) {
		v := signIn(t, s, key)
		v.get("/console/audit").has(overview).lacks(counter)
		v.get("/console/apps/probe").lacks(counter)
		v.get(overview).has(`href="` + overview + `" aria-current="page"`)
	})
	t.Run("get the query as arguments", func(t *testing.T) {
		v := signIn(t, s, key)
		v.get(counter+"?n=2&tags=a&tags=b&as=default").is(http.StatusOK).has("<h1>Counting</h1>", "at 2 with [a b]")
		v.get(counter + "?n=&tags=a").has("at 0 with [a]")
		v.get(counter + `?tags=["a","b"]`).has("at 0 with [a b]")
		v.get(counter+"?n=many").is(http.StatusUnprocessableEntity).has("<h1>Counter</h1>", "integer")
		v.do(http.MethodGet, counter+"?n=3", nil, "Accept", "application/json").is(http.StatusUnprocessableEntity).has(`{"error":{"code":"invalid_argument"`)
	})
	t.Run("are served through an agent that has them", func(t *testing.T) {
		v := signIn(t, s, key)
		v.post("/console/agent", "agent", "blind").has("through blind").lacks("/pages/")
		v.get(overview).is(http.StatusOK).has("through default", "/console/call?as=default")
		v.get(overview + "?as=blind").is(http.StatusNotFound)
		v.get(counter).is(http.StatusOK).has("through blind", `"actions":{"counter":"counter"}`)
		_, narrow := newKey(w, "--user", "agent-2", "--agent", "blind")
		signIn(t, s, narrow).get(overview).is(http.StatusNotFound)
	})
	t.Run("are where signing in leads back to", func(t *testing.T) {
		v := stranger(t, s)
		next := v.get(counter + "?n=1&tags=a%26b").find(`name="next" value="([^"]*)"`)
		v.post("/console/sign-in", "key", key, "next", next).has("at 1 with [a&b]")

		v = stranger(t, s)
		v.get(counter + "?n=2")
		link := v.get(strings.TrimPrefix(w.Run("console", "--json").Get("url").Str, s.URL))
		v.post("/console/sign-in/link", "code", link.find(`name="code" value="([^"]*)"`), "next", link.find(`name="next" value="([^"]*)"`)).has("at 2 with []")
	})
	t.Run("are shown by run_action_ui, and told to the model in words", func(t *testing.T) {
		client := s.Connect()
		shown := client.Call("run_action_ui", harness.Action("probe", "counter", `"n":1`))
		if shown.Text != "# Counting\n\n"+`at 1 with \[\]`+"\n\nMore\n\nLeave" {
			t.Errorf("the model reads %q", shown.Text)
		}
		harness.Contains(t, client.Try("run_action_ui", harness.Action("probe", "counter", `"n":3`)).Text, "invalid_argument")
	})
}
