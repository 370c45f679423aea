package chat_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

const formType = "application/x-www-form-urlencoded"

// A script does what the chat's script does, with a cookie or a pass.
type script struct {
	*harness.Server
	headers []string
}

func signIn(t *testing.T, s *harness.Server, key string) script {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm(s.URL+"/console/sign-in", url.Values{"key": {key}})
	harness.Must(t, err)
	defer response.Body.Close()
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return script{s, []string{"Cookie", cookie}}
}

// ask takes a route under /console, such as "GET chat/log", and names and values in turn.
func (s script) ask(route string, fields ...string) harness.Response {
	form := url.Values{}
	for field := range slices.Chunk(fields, 2) {
		form.Set(field[0], field[1])
	}
	method, path, _ := strings.Cut(route, " ")
	if method == http.MethodGet {
		return s.Do(method, "/console/"+path+"?"+form.Encode(), "", s.headers...)
	}
	return s.Do(method, "/console/"+path, form.Encode(), append([]string{"Content-Type", formType}, s.headers...)...)
}

// say sends a message to clerk, and returns the run's id and its last rendering.
func (s script) say(message string, fields ...string) (id, html string) {
	sent := s.ask("POST chat/send", append([]string{"agent", "clerk", "message", message}, fields...)...)
	if id = gjson.Get(sent.Body, "run_id").Str; id == "" {
		s.T.Fatalf("sending %q: %s", message, sent.Body)
	}
	return id, gjson.Get(s.ask("GET chat/follow", append([]string{"run", id}, fields...)...).Body, "..#(ended).turn").Str
}

func TestConsole(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "chat: {embed_origins: ['https://Intranet.example.com/', 'http://localhost:3000']}\n")
	s := w.Serve()
	_, key := newKey(w, "user1")
	bensID, bensKey := newKey(w, "user2")
	user1, user2, stranger := signIn(t, s, key), signIn(t, s, bensKey), script{Server: s}

	t.Run("people have their own agents and conversations", func(t *testing.T) {
		menu, page, _ := strings.Cut(user1.ask("GET chat").Body, "<main")
		harness.Contains(t, menu, `href="/console/chat"`)
		harness.Contains(t, page, "clerk")
		harness.Lacks(t, page, "payroll", "batch")
		harness.Equal(t, user1.ask("GET chat/log", "agent", "payroll").Status, http.StatusNotFound)
		harness.Equal(t, user1.ask("POST chat/send", "agent", "payroll", "message", "Hi").Status, http.StatusNotFound)

		id, _ := user1.say("Private matter")
		harness.Contains(t, user1.ask("GET chat/log", "agent", "clerk", "session", id).Body, "You said: Private matter")
		harness.Lacks(t, user2.ask("GET chat/log", "agent", "clerk").Body, "Private")
		for _, route := range []string{"GET chat/log", "POST chat/send", "GET chat/follow", "POST chat/stop"} {
			fields := []string{"agent", "clerk", "session", id, "run", id, "message", "Hi"}
			harness.Equal(t, user2.ask(route, fields...).Status, http.StatusNotFound)
			harness.Equal(t, stranger.ask(route, fields...).Status, http.StatusUnauthorized)
		}
	})

	t.Run("a message that is sent again is answered once", func(t *testing.T) {
		first, _ := user1.say("Only once", "key", "k1")
		before := len(model.Requests())
		if second, _ := user1.say("Only once", "key", "k1"); second != first || len(model.Requests()) != before {
			t.Errorf("the runs are %s and %s", first, second)
		}
	})

	t.Run("tools' data is shown only for debugging", func(t *testing.T) {
		_, html := user1.say("My ticket")
		harness.Contains(t, html, "Called getTicket of helpdesk", "<strong>open</strong>")
		harness.Lacks(t, html, "ticket_id", "<pre")
		_, html = user1.say("My ticket", "debugMode", "true")
		harness.Contains(t, html, "ticket_id", "Its output")
	})

	t.Run("Markdown loads and runs nothing", func(t *testing.T) {
		_, html := user1.say("<b>A</b> report")
		harness.Contains(t, html, "&lt;b&gt;A&lt;/b&gt;", "<h2>Report</h2>", "<code>List&lt;T&gt;</code>", "&lt;script&gt;", `<td align="right">3</td>`,
			`<a href="https://example.com/c.png?d=1"`, `rel="noopener noreferrer">docs</a> run out coded`, `href="http://www.example.com"`)
		harness.Lacks(t, html, "<img", "<script", `href="j`, `href="/`, "style=")
	})

	t.Run("only the chat may be framed, by the listed origins", func(t *testing.T) {
		embed := stranger.ask("GET chat/embed", "agent", "clerk", "title", `"><b>`, "inputs", `{"customer":"\"><b>"}`)
		harness.Contains(t, embed.Header.Get("Content-Security-Policy"), "frame-ancestors https://intranet.example.com http://localhost:3000;")
		harness.Lacks(t, embed.Body, "<b>")
		for _, route := range []string{"GET chat", "GET chat/sign-in"} {
			harness.Contains(t, user1.ask(route, "agent", "clerk").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		}
		harness.Lacks(t, stranger.ask("GET chat/embed", "agent", "clerk", "showWhen", "false").Body, "<main")
		harness.Contains(t, stranger.ask("GET chat/embed", "height", "HUGE", "showBorder", "yes", "inputs", "{").Body,
			"<code>agent</code> is missing", "<code>height</code> must be one of EXTRA_SHORT", "<code>showBorder</code>", "<code>inputs</code> is not JSON")
	})

	t.Run("a pass is for chatting, until its holder signs out or loses their key", func(t *testing.T) {
		pass := func(of script) (script, string) {
			secret := gjson.Parse(of.ask("POST chat/pass").Body).Str
			return script{s, []string{"Patchbay-Chat-Pass", secret}}, secret
		}
		frame, secret := pass(user1)
		_, html := frame.say("From a frame")
		harness.Contains(t, html, "You said: From a frame")
		harness.Equal(t, frame.ask("POST chat/pass").Status, http.StatusUnauthorized)
		cookie, _, _ := strings.Cut(user1.headers[1], "=")
		harness.Equal(t, script{s, []string{"Cookie", cookie + "=" + secret}}.ask("POST chat/pass").Status, http.StatusUnauthorized)

		bensFrame, _ := pass(user2)
		user1.ask("POST sign-out")
		harness.Equal(t, frame.ask("GET chat/log", "agent", "clerk").Status, http.StatusUnauthorized)
		harness.Equal(t, bensFrame.ask("GET chat/log", "agent", "clerk").Status, http.StatusOK)
		w.Run("key", "revoke", bensID)
		harness.Eventually(t, "the pass ends", func() bool { return bensFrame.ask("GET chat/log", "agent", "clerk").Status == http.StatusUnauthorized })
	})
}

func TestFaultySettingsAreNamed(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": `chat: {embed_origins: ["https://*.example.com"]}
guardrails:
  model: nowhere/auto
  rules:
    empty: {}
    unclosed: {patterns: ['(a']}
    quoted: {patterns: ["\bkey\b"]}
    greedy: {patterns: ['a*']}
    misspelt: {personal_data: [e-mail], applies_to: [inputs]}
`})
	harness.Contains(t, w.Try("check").String(), "no path or wildcard", "guardrails.model", "a rule needs words", "missing closing )",
		"use single quotes", "would block everything", "one of email, phone", "one of input, tool_results, output")
}
