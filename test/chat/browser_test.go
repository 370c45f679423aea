//go:build integration

package chat_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-gateway/patchbay/test/browser"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

const idle = `!document.querySelector(".answering")`

func say(d *browser.Document, message string) {
	d.Wait(idle)
	d.Type("textarea", message+kb.Enter)
}

func enter(t *testing.T, w *harness.Workspace, s *harness.Server) *browser.Page {
	_, key := newKey(w, "user1")
	p := browser.Open(t, s.URL+"/console/chat")
	p.Type("[name=key]", key+kb.Enter)
	p.WaitText("Answers questions about tickets")
	return p
}

func TestInTheConsole(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "")
	rest := make(chan struct{})
	model.Play(clerk(rest))
	p := enter(t, w, w.Serve())
	p.Accessible()
	p.ClickText("main a", "clerk")

	say(&p.Document, "My ticket")
	p.WaitText("Called getTicket of helpdesk", "It is open.")
	say(&p.Document, "A story")
	harness.Equal(t, p.Text(".writing p"), "Once")
	p.ClickText("button", "Stop")
	p.WaitText("Stopped.", "Once")
	harness.Lacks(t, p.Text(".chat"), "Sign in")

	say(&p.Document, "Please close")
	p.WaitText("This waits for an approval.")
	p.Accessible()
	p.Screenshot("chat")
	request := p.Eval(`fetch(document.querySelector(".callout a").href).then(r => r.text())`).Str
	harness.Contains(t, request, "What approving sends to helpdesk")
	held := strings.TrimPrefix(p.Eval(`document.querySelector(".callout a").pathname`).Str, "/console/runs/")
	w.Run("workflow", "approve", held)
	p.WaitText("It is closed.")

	// A reload finds the conversation, and the answer that is on its way.
	say(&p.Document, "Another story")
	p.Text(".writing p")
	p.Go(p.Eval("location.href").Str)
	p.WaitText("It is open.", "Stopped.")
	harness.Equal(t, p.Text(".writing p"), "Once")
	close(rest)
	p.WaitText("Once upon a time.")
	harness.Contains(t, lastAsked(model).Body.Raw, "My ticket", "A story")

	p.ClickText("button", "New")
	p.Wait(`!document.querySelector(".turn")`)
	say(&p.Document, "A report")
	p.Text(".prose table")
	say(&p.Document, "Now fail")
	p.WaitText("No access to this model")
	p.Accessible()
	p.Screenshot("chat-markdown")
	p.Dark(true)
	p.Resize(390, 800)
	p.Accessible()
	p.Screenshot("chat-phone")
	if p.Eval("document.documentElement.scrollWidth > innerWidth").Bool() {
		t.Error("the page is wider than a phone")
	}

	p.Eval(`{ const s = document.querySelector("select"); s.value = [...s.options].find(o => o.text == "My ticket").value; s.dispatchEvent(new Event("change")) }`)
	p.WaitText("It is closed.")
}

// intranet serves a page with the frame that its query names, on another site than
// the gateway's.
func intranet(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script>received = []; onmessage = e => received.push(e.data)</script>
			<iframe src="%s" style="width: 440px; height: 600px; border: 0" onload="window.loaded = true"></iframe>`, html.EscapeString(r.FormValue("frame")))
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
}

func TestInAFrame(t *testing.T) {
	t.Parallel()
	listed, other := intranet(t), intranet(t)
	w, model := desk(t, "chat: {embed_origins: ['https://example.com', '"+listed+"']}\n")
	s := w.Serve()
	page := "/?frame=" + url.QueryEscape(s.URL+"/console/chat/embed?"+url.Values{
		"agent": {"clerk"}, "inputs": {`{"customer":"Acme"}`}, "title": {"Help desk"}, "height": {"TALL"}, "placeholder": {"Ask away"},
		"welcomeMessage": {"How can I help?"}, "showSessionPicker": {"false"}, "debugMode": {"true"}, "shape": {"FULLY_ROUNDED"},
		"showBorder": {"true"}, "outputsSaveInto": {"verdict"},
	}.Encode())
	p := enter(t, w, s)
	p.Expect("status of 401")
	p.Go(listed + page)
	frame := p.Frame()

	frame.WaitText("Help desk", "How can I help?", "Sign in to chat.")
	harness.Equal(t, frame.Eval(`{ const c = getComputedStyle(document.querySelector(".chat"));
		[c.height, c.borderRadius, c.borderWidth, document.querySelector("textarea").placeholder, !document.querySelector("select")].join() }`).Str,
		"560px,24px,1px,Ask away,true")
	frame.Accessible()
	frame.ClickText("button", "Sign in")
	frame.Wait(`!document.querySelector(".sign-in").checkVisibility()`)

	say(frame, "Please rate")
	p.Wait("received.length")
	harness.Equal(t, p.Eval("received.map(m => [m.type, m.saveInto, m.agent, m.value.mood]).join()").Str, "patchbay:outputs,verdict,clerk,glad")
	harness.Contains(t, lastAsked(model).Body.Raw, "Acme")
	frame.Click("details summary")
	frame.WaitText("The input of")
	frame.Accessible()
	p.Screenshot("chat-frame")

	// The frame stays signed in and keeps its conversation, but gives no outputs twice.
	p.Go(listed + page)
	frame.WaitText("Please rate")
	harness.Equal(t, p.Eval("received.length").Int(), 0)

	p.Expect("frame-ancestors")
	p.Go(other + page)
	p.Wait("window.loaded")
	harness.Equal(t, frame.Eval(`document.querySelector(".chat")`).Raw, "null")
}
