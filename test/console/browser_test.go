//go:build integration

package console_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/patchbay-gateway/patchbay/examples/helpdesk"
	"github.com/patchbay-gateway/patchbay/test/browser"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

// inspect checks the page in light on a desk and in dark on a phone, where
// nothing may stick out sideways.
func inspect(t *testing.T, p *browser.Page, name string) {
	t.Helper()
	p.Wait(`document.readyState == "complete"`)
	p.Accessible()
	p.Screenshot(name)
	p.Dark(true)
	p.Resize(390, 800)
	p.Accessible()
	p.Screenshot(name + "-phone")
	if p.Eval("document.documentElement.scrollWidth > innerWidth").Bool() {
		t.Errorf("%s is wider than a phone", name)
	}
	p.Dark(false)
	p.Resize(1280, 800)
}

func enter(t *testing.T, w *harness.Workspace) *browser.Page {
	p := browser.Open(t, w.Run("console", "--json").Get("url").Str)
	p.Resize(1280, 800)
	p.ClickText("button", "Continue")
	p.Wait(`location.pathname == "/console/apps"`)
	return p
}

func TestFromASpecToAnApprovedRun(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(helpdesk.New(harness.HelpdeskToken))
	t.Cleanup(api.Close)
	w := harness.NewWorkspace(t, harness.Files{
		"patchbay.yaml":               "apps:\n  helpdesk:\n    base_url: " + api.URL + "\n    auth: {type: bearer, per_user: true}\n",
		"workflows/close-ticket.yaml": harness.ReadFile(t, harness.Root("examples", "workspace", "workflows", "close-ticket.yaml")),
	})
	s := w.Serve()
	p := enter(t, w)

	p.ClickText("a", "Add an app")
	p.WaitText("Base URL")
	inspect(t, p, "upload")
	p.Do(chromedp.SetUploadFiles(chromedp.CSS("[name=spec]"), []string{harness.Root("specs", "helpdesk.yaml")}))
	p.ClickText("button", "Add the app")
	p.WaitText("The app is added", "getTicket")
	inspect(t, p, "app")

	p.ClickText("main a", "Connect an account")
	p.WaitText("not connected")
	inspect(t, p, "accounts")
	p.ClickText("button", "Connect")
	p.Type("[name=value]", harness.HelpdeskToken)
	inspect(t, p, "connect")
	p.ClickText("button", "Connect")
	p.WaitText("is connected")

	p.Go(s.URL + "/console/apps")
	p.Type("[name=q]", "get one ticket\r")
	p.Wait(`location.search`)
	inspect(t, p, "search")
	p.ClickText(".rows a", "getTicket")
	p.Type("[name=arguments]", `{"ticket_id": 3}`)
	p.ClickText("button", "Run")
	harness.Contains(t, p.Text("#result"), `"id": 3`)
	inspect(t, p, "action")

	p.ClickText("nav a", "Workflows")
	p.ClickText(".rows a", "close-ticket")
	p.WaitText("Run it")
	inspect(t, p, "workflow")
	p.ClickText("button", "Dry run")
	p.WaitText("Nothing was sent")
	p.ClickText(".graph a", "addComment")
	p.WaitText("What it would send")
	inspect(t, p, "dry-run")

	p.ClickText("a", "Back to the workflow")
	p.ClickText("button", "Start a run")
	p.WaitText("needs approval")
	inspect(t, p, "run")
	p.ClickText("nav a", "Approvals")
	p.WaitText("What waits for your decision", "/tickets/3/comments")
	inspect(t, p, "approvals")
	p.ClickText("summary", "Edit it")
	p.Type("[name=edits]", `{"reply": "All done."}`)
	p.ClickText("button", "Approve")
	p.WaitText("succeeded")
	inspect(t, p, "run-done")

	ticket := s.Connect().Call("run_action", harness.Action("helpdesk", "listComments", `"ticket_id":3`))
	harness.Contains(t, ticket.Text, "All done.")
}

func TestEveryOtherPageInABrowser(t *testing.T) {
	t.Parallel()
	w := workspace(t)
	w.Write("specs/billing.yaml", "openapi: 3.0.3\npaths: [")
	w.Write("specs/orders.json", `{"openapi":"3.0.3","info":{"title":"Orders","version":"1"},"paths":{"/a":{"get":{"responses":{}}},
		"/b":{"get":{"parameters":[{"$ref":"#/nowhere"}],"responses":{}}}}}`)
	s := w.Serve()
	v, client := signIn(t, s, harness.AdminKey), s.Connect()
	for i := range 120 {
		client.Try("run_action", harness.Action("helpdesk", "getTicket", `"ticket_id":`+strconv.Itoa(1+i%3+i%7/6*1000)))
		client.Call("run_action", harness.Action("helpdesk", []string{"listTickets", "listCustomers", "getStats"}[i%3]))
	}
	v.get("/console/audit").has("Calls <strong>240<")
	// The charts get a day to show.
	execute(w, "UPDATE audit SET time_us = time_us - (time_us % 97 + time_us % 89) * 450000000")
	v.post("/console/new/context", "name", "refunds", "summary", "When a customer gets money back", "description", "# Refunds\n\nWithin 30 days.")
	v.post("/console/contexts/refunds", "do", "save", "version", "1", "name", "refunds", "summary", "When a customer gets money back", "description", "Within 60 days.")
	v.post("/console/agents/support/clients", "user", "agent-1", "label", "laptop", "days", "30")
	v.await(v.post("/console/workflows/close-ticket", "inputs", `{"ticket_id":9999}`).place(), "Retry")
	failed := v.get("/console/runs").find(`href="/console/(runs/[^"]*)"`)

	v.get("/console/apps/orders").has("<h2>Import report", "nowhere")

	p := enter(t, w)
	p.Expect("status of 404")
	p.Expect("status of 422")
	for name, path := range map[string]string{
		"apps": "apps", "app-broken": "apps/billing", "app-report": "apps/orders",
		"agents": "agents", "agent": "agents/default", "agent-file": "agents/support",
		"clients": "agents/support/clients", "contexts": "contexts", "context": "contexts/refunds", "skills": "skills", "skill": "new/skill",
		"templates": "templates", "workflows": "workflows", "runs": "runs", "run-failed": failed, "audit": "audit", "missing": "nowhere",
	} {
		p.Go(s.URL + "/console/" + path)
		inspect(t, p, name)
	}

	p.Go(s.URL + "/console/new/template")
	p.Frame().WaitText("this preview follows")
	p.Type("[name=data]", `{"title": "Typed just now"}`)
	p.Frame().WaitText("Typed just now")
	inspect(t, p, "template")

	p.Go(s.URL + "/console/apps/probe/pages/overview")
	p.Frame().WaitText("Seen by", "owner")
	p.Frame().ClickText("button", "Ping")
	p.Frame().WaitText("pong")
	inspect(t, p, "plugin-page")

	p.Go(s.URL + counter + "?tags=a")
	p.Frame().ClickText("button", "More")
	p.Frame().WaitText("at 1 with [a]")
	p.Press("\r") // the button has kept the focus
	p.Frame().WaitText("at 2 with [a]")
	p.Press("\r")
	p.Frame().Text("[role=alert]")
	p.Wait(`new URLSearchParams(location.search).get("n") == 2`)
	p.Eval("history.back()")
	p.Frame().WaitText("at 1 with [a]")
	p.Frame().ClickText("button", "Leave")
	p.Wait(`location.pathname == "` + overview + `" && document.readyState == "complete"`)

	p.Click(".who summary")
	p.ClickText("button", "Sign out")
	p.WaitText("Sign in with the key")
	inspect(t, p, "sign-in")
}

func TestAPageOnAnotherPortCannotPostAForm(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, nil)
	s := w.Serve()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<html><form method="post" action="` + s.URL + `/console/new/context">` +
			`<input name="name" value="forged"><input name="description" value="text"><button>Go</button></form>`))
	}))
	t.Cleanup(other.Close)
	p := enter(t, w)
	p.Expect("status of 403")
	p.Go(other.URL)
	p.Click("button")
	p.WaitText("sent from another site")
	p.Go(s.URL + "/console/contexts")
	p.WaitText("No contexts yet")
}
