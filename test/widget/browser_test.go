//go:build integration

package widget_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/templates"
	"github.com/patchbay-gateway/patchbay/test/browser"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

func example(t *testing.T, name string) string { return harness.ReadFile(t, "testdata/"+name+".json") }

func TestReferenceExamplesRender(t *testing.T) {
	server := newShop(t, nil).Serve()
	server.Connect().Call("create_generative_ui_template", pricing)
	h := newHost(t, server, "/mcp/default/mcp")
	h.call("show_generative_ui", hello, "Plan comparison", "Hello")
	h.call("show_generative_ui_from_template", showPricing, "pro for 1 in EUR")
	h.call("show_generative_ui", strings.Replace(hello, "Stack", "Stak", 1), `there is no component "Stak"`)
	h.call("show_generative_ui_from_template", `{"template_id":"kpi-dashboard","data":{"kpis":[{"label":"Orders","value":1200}],
		"trend":{"data":[{"label":"May","value":3}]},"rows":`+orders(2)+`}}`, "1,200", "May", "Crate 2")
	h.Eval(`host.open("ui://templates/pricing-table")`)
	h.widget.WaitText("free for 1 in EUR")
}

func TestEveryComponentRenders(t *testing.T) {
	gallery, dashboard := example(t, "gallery"), example(t, "dashboard")
	for name := range gjson.Get(templates.Catalog, "components").Map() {
		harness.Contains(t, gallery+dashboard, `"type": "`+name+`"`)
	}
	h := newHost(t, newShop(t, nil).Serve(), "/mcp")
	w := h.widget
	h.call("show_generative_ui", gallery)
	// Each component has a text of its own, but for those that the selectors find.
	for _, element := range gjson.Get(gallery, "spec.elements").Map() {
		if kind := element.Get("type").Str; kind != "Dialog" && kind != "Drawer" && !element.Get("visible").Exists() {
			for _, text := range element.Get("props.[title,label,text,trigger,caption,items.0.title,items.0.label,buttons.0.label,tabs.0.label]").Array() {
				w.WaitText(text.Str)
			}
		}
	}
	for _, selector := range []string{"[data-slot=separator]", "[data-slot=skeleton]", "[data-slot=avatar]", "[data-slot=pagination]", "img", "dl"} {
		w.Text(selector)
	}
	h.inspect("gallery")

	w.Type("input[type=text]", "support")
	w.WaitText("Hello, support")
	w.Eval(`document.querySelector("select").focus()`)
	h.Press("T")
	w.WaitText("on Team")
	w.ClickText("[role=tab]", "History")
	w.WaitText("Nothing has happened yet")
	for button, text := range map[string]string{"Open dialog": "Inside the dialog", "Open drawer": "Inside the drawer", "More": "Inside the popover"} {
		w.ClickText("button", button)
		w.WaitText(text)
		w.Wait(`document.querySelector("[role=dialog]").contains(document.activeElement) && document.getAnimations().every(a => a.effect.getTiming().iterations > 1)`)
		w.Accessible()
		h.Press(kb.Escape)
		w.Wait(`!document.querySelector("[role=dialog]") && document.activeElement.innerText == "` + button + `"`)
	}

	h.call("show_generative_ui", dashboard, "Tickets opened", "Enterprise")
	w.Wait(`document.querySelectorAll("svg .series").length == 9`)
	harness.Equal(t, w.Eval(`[...document.querySelectorAll("figure")].map(f => f.querySelectorAll(".series > *").length).join()`).Str, "4,3,4,12,3")
	h.inspect("dashboard")
	w.Eval(`document.querySelector("figure [tabindex]").focus()`)
	h.Press(kb.ArrowRight)
	harness.Equal(t, strings.Join(strings.Fields(w.Text(".reading")), " "), "May Opened 262 Solved 231")
	h.Resize(380, 400)
	h.inspect("dashboard-phone")
}

func TestDefaultViews(t *testing.T) {
	h := newHost(t, newShop(t, map[string]string{
		"orders": orders(25), "many": orders(3000), "page": `{"total":3000,"items":` + orders(3000) + `}`, "empty": `[]`, "text": `"Just words"`,
		"odd":   `[1,null,[2,3],{"":{"a.b":[[]]},"__proto__":{"x":true}}]`,
		"order": `{"id":` + bigID + `,"rate":0.12345678901234567891,"customer":{"name":"Example Labs"},"lines":` + orders(2) + `}`,
	}).Serve(), "/mcp")
	w := h.widget

	h.call("run_action_ui", getData("orders"), "Get some data", "1–10 of 25")
	firstItem := func(want string) {
		t.Helper()
		w.Wait(`document.querySelector("tbody td:nth-child(2)").innerText == "` + want + `"`)
	}
	w.ClickText("th button", "Item")
	h.Press(kb.Enter)
	firstItem("Crate 25")
	w.ClickText("button", "Next")
	firstItem("Crate 15")
	w.Type("input[type=search]", "FAILED crate 2")
	w.WaitText("1–4 of 4")
	firstItem("Crate 24")

	h.call("run_action_ui", getData("order"), bigID, "0.12345678901234567891", "Example Labs", "Crate 2")
	h.inspect("object")
	for _, name := range []string{"many", "page"} {
		h.call("run_action_ui", getData(name), "This is the start of a result", "Crate 10")
		harness.Lacks(t, w.Text("body"), "more items")
		w.ClickText("button", "Load all")
		w.WaitText("1–10 of 3000")
	}
	h.call("run_action_ui", getData("odd"), "2")
	several := func(actions ...string) string { return `{"actions":[` + strings.Join(actions, ",") + `]}` }
	h.call("run_multi_actions_ui", several(getData("empty"), getData("text"), getData("none"), harness.Action("shop", "getDta")),
		"The list is empty", "Just words", "no such document", "Did you mean getData?")
	h.inspect("failures")
	h.call("run_multi_actions_ui", several(harness.Action("helpdesk", "listTickets"),
		harness.Action("helpdesk", "getCustomer", `"customer_id":1`), harness.Action("helpdesk", "getStats")), "Charged twice", "Example Freight")
	h.inspect("results")
	w.Click("td button[aria-expanded]")
	w.WaitText("Nobody at the depot")
	w.Accessible()
}

const shipping = `{"spec":{"root":"page","state":{"note":"","orders":[{"id":7}]},"elements":{
	"page":{"type":"Stack","children":["note","list","tracking"]},
	"note":{"type":"Input","props":{"label":"Note","name":"note","value":{"$bindState":"/note"},"checks":[{"type":"required","message":"Write a note"}]}},
	"list":{"type":"Stack","repeat":{"statePath":"/orders"},"children":["ship"]},
	"ship":{"type":"Button","props":{"label":{"$template":"Ship ${id}"}},"on":{"press":{"action":"runAction","confirm":{"title":"Ship it?","message":"It leaves today."},
		"params":{"app_name":"shop","context":{"operationId":"shipOrder","id":{"$item":"id"},"note":{"$state":"/note"}},"resultPath":"/shipped","validate":true}}}},
	"tracking":{"type":"Text","visible":{"$state":"/shipped"},"props":{"text":{"$template":"Tracking ${/shipped/tracking}"}}}}}}`

func TestAClickReachesTheUpstream(t *testing.T) {
	s := newShop(t, nil)
	s.Write("agents/reader.yaml", "read_only: true\n")
	server := s.Serve()
	server.Connect().Call("create_generative_ui_template",
		`{"template_id":"shipping","generative_spec":`+strings.Replace(gjson.Get(shipping, "spec").Raw, `"id":7`, `"id":`+bigID, 1)+`}`)
	answer := func(h *host, button string) {
		t.Helper()
		h.widget.ClickText("button", "Ship")
		h.widget.Wait(`document.querySelector("dialog[open]") && innerHeight > 400`)
		h.widget.Accessible()
		h.widget.ClickText("dialog button", button)
		h.widget.Wait(`!document.querySelector("dialog, [aria-busy=true]") && innerHeight < 400`)
	}

	reader := newHost(t, server, "/agent/reader/mcp")
	reader.call("show_generative_ui", shipping, "Ship 7")
	answer(reader, "Confirm")
	reader.widget.WaitText("Write a note")
	reader.widget.Type("input", "fragile")
	answer(reader, "Confirm")
	harness.Contains(t, reader.widget.Text("[role=alert]"), "reader")

	h := newHost(t, server, "/mcp")
	h.call("show_generative_ui_from_template", `{"template_id":"shipping"}`, "Ship "+bigID)
	h.widget.Type("input", "fragile")
	answer(h, "Cancel")
	harness.Equal(t, s.received(), "")
	answer(h, "Confirm")
	h.widget.WaitText("Tracking " + bigID)
	harness.Equal(t, s.received(), "/orders/"+bigID+` {"note":"fragile"}`)
}

func TestTextStaysText(t *testing.T) {
	const (
		markup = `</script><b id=x>${/secret}{{1+1}}`
		script = "javascript:void(0)"
		site   = "https://example.com/a"
	)
	row := fmt.Sprintf(`{%q:%[1]q,"link":%q,"site":%q,"n":1,"ref":{"$state":"/secret"}}`, markup, script, site)
	server := newShop(t, map[string]string{"row": row, "rows": "[" + row + "]"}).Serve()
	spec := fmt.Sprintf(`{"root":"page","state":{"secret":"hidden","text":%q,"script":%q,"rows":[%s]},"elements":{
		"page":{"type":"Stack","children":["literal","filled","link","image","table","chart","object"]},
		"literal":{"type":"Heading","props":{"text":%[1]q}},
		"filled":{"type":"Text","props":{"text":{"$template":"Filled ${/text}"}}},
		"link":{"type":"Link","props":{"label":"Press","href":{"$state":"/script"}}},
		"image":{"type":"Image","props":{"alt":"Picture","src":%[2]q}},
		"table":{"type":"DataTable","props":{"rows":{"$state":"/rows"}}},
		"chart":{"type":"PieChart","props":{"data":{"$state":"/rows"},"x":%[1]q,"y":"n"}},
		"object":{"type":"Badge","props":{"text":{"$state":"/rows/0/ref"}}}}}`, markup, script, row)
	server.Connect().Call("create_generative_ui_template", `{"template_id":"marked","generative_spec":`+spec+`}`)

	h := newHost(t, server, "/mcp")
	inert := func() {
		t.Helper()
		h.widget.WaitText(markup, script)
		harness.Lacks(t, h.widget.Text("body"), "hidden")
		harness.Equal(t, h.widget.Eval(`[...document.querySelectorAll("#x, img, [href]")].map(e => e.href ?? e.tagName).join()`).Str, site)
	}
	h.call("show_generative_ui", fmt.Sprintf(`{"title":%q,"spec":%s}`, markup, spec), "Filled "+markup, "Press", "Picture")
	inert()
	h.Eval(`host.open("ui://templates/marked")`)
	inert()
	for _, name := range []string{"row", "rows"} {
		h.call("run_action_ui", getData(name))
		inert()
	}
	h.widget.Click("a")
	h.Wait(`host.opened.join() == "` + site + `"`)
}

func TestAPageCanEmbedTheWidget(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/widget":
			w.Header().Set("Content-Security-Policy", defaultPolicy)
			_, _ = io.WriteString(w, templates.Widget)
		case "/call":
			call, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, `{"response_content":{"tracking":%s}}`, gjson.GetBytes(call, "arguments.context.note").Raw)
		default:
			fmt.Fprintf(w, `%s<script>%s</script><iframe title="Preview" sandbox="allow-scripts" src="/widget" data-call="/call" data-view='%s'></iframe>`,
				pageHead, templates.Host, hello)
		}
	}))
	t.Cleanup(site.Close)
	page := browser.Open(t, site.URL)
	w := page.Frame()
	w.WaitText("Hello")
	page.Dark(true)
	w.Wait(`document.documentElement.dataset.theme == "dark" && innerHeight == document.body.offsetHeight`)

	page.Eval(`document.querySelector("iframe").dataset.view = ` + browser.Quote(shipping))
	w.Type("input", "by post")
	w.ClickText("button", "Ship")
	w.Wait(`innerHeight > 400`)
	w.ClickText("dialog button", "Confirm")
	w.WaitText("Tracking by post")
}
