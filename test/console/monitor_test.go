package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	llm "github.com/patchbay-gateway/patchbay/test/provider"
)

const triage = `model: local/best
apps: [helpdesk]
instructions: Decide how urgent a ticket is.
agents: [writer]
inputs:
  ticketId: {type: integer, description: The ticket to look at}
  channel: {choices: [email, phoneCall], optional: true}
  tags: {multiple: true, optional: true}
  customer: {type: record, optional: true, fields: {name: {}, homeTown: {optional: true}}}
outputs:
  priority: {choices: [low, high]}
  why: {}
`

// monitored serves a process agent that makes three calls at once and then asks
// another agent, and a chat agent. Told to wait, the first pauses after those calls
// until the channel is closed.
func monitored(t *testing.T) (*harness.Workspace, *harness.Server, *llm.Server, chan struct{}) {
	hold := make(chan struct{})
	model := llm.Start(t, func(r *llm.Request) llm.Reply {
		switch {
		case strings.Contains(r.System, "You grade"):
			return llm.Say(`{"reason":"It never read the comments.","verdict":"bad"}`)
		case !strings.Contains(r.System, "how urgent"):
			return llm.Say(fmt.Sprintf("Reply number %d.", len(r.Messages)/2+1))
		case r.Step() == 0:
			reply := llm.Call("helpdesk_getTicket", `{"ticket_id":3}`).And("helpdesk_getStats", `{}`).And("helpdesk_getTicket", `{"ticket_id":9999}`)
			reply.Text = "I will read the ticket, and see how busy the desk is."
			return reply
		case r.Step() == 1:
			reply := llm.Call("agent_writer", `{"message":"Draft an apology"}`)
			if strings.Contains(r.Messages[0].Text, "wait") {
				reply.Text, reply.Hold = "One moment.", hold
			}
			return reply
		}
		return llm.Call("set_outputs", `{"priority":"high","why":"The zeppelin is grounded."}`)
	})
	w := harness.Helpdesk(t, "providers:\n  local: "+model.Settings(llm.OpenAI, "best")+"\n")
	w.Write("agents/triage.yaml", triage)
	w.Write("agents/writer.yaml", "model: local/best\napps: []\n")
	w.Write("agents/helper.yaml", "model: local/best\ntype: chat\napps: []\n")
	w.Write("agents/private.yaml", "model: local/best\napps: []\nviewers: [nobody]\n")
	return w, w.Serve(), model, hold
}

// test runs an agent from its test pane, and returns the path of the run's own page
// once it has ended.
func (v *visitor) test(agent string, fields ...string) string {
	v.t.Helper()
	path := "/console/monitor/" + v.post("/console/agents/"+agent+"/test", fields...).is(http.StatusOK).find(`name="run" value="([^"]*)"`)
	v.await(path, "How was this run?")
	return path
}

func TestMonitoringAgents(t *testing.T) {
	t.Parallel()
	w, s, model, _ := monitored(t)
	_, adaKey := newKey(w, "--user", "user0", "--all-agents", "--publish")
	_, clientKey := newKey(w, "--user", "user0", "--all-agents")
	admin, user0 := signIn(t, s, harness.AdminKey), signIn(t, s, adaKey)
	const markup = `<img src=x onerror=alert(1)>`
	own := admin.test("triage", "message", markup, "input.ticketId", "9007199254740993", "input.channel", "phoneCall",
		"input.tags", "Q3_report.pdf\r\n\r\nlate\r\n", "input.customer", `{"name":"Café Zürich","homeTown":"Leeds"}`)
	hers := user0.test("triage", "input.ticketId", "4")
	const evaluate = "/console/agents/triage/evaluate"
	accuracy := func() string { return admin.get(evaluate).find(`Overall accuracy <strong>([^<]*)`) }
	step := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { admin.t, user0.t = t, t; test(t) })
	}

	step("a run shows its calls", func(t *testing.T) {
		page := admin.get(own).has("3 calls in parallel", "helpdesk.getStats", "Reasoning time", "Execution time", "local/best", "badge bad",
			`"ticketId": 9007199254740993`, "The zeppelin is grounded.", markup)
		harness.Lacks(t, page.HTML, markup)
		admin.get(strings.Replace(own, "monitor", "runs", 1)).has(`href="` + own + `"`)
		admin.get(page.find(`href="([^"]*)">The run of writer`)).has("Draft an apology", `href="`+own+`"`)
		admin.get(page.find(`href="([^"]*)">Test with these inputs`)).has(`value="9007199254740993"`, `"phoneCall" selected`, "Q3_report.pdf\nlate\n", "Café Zürich")
	})

	step("a bad input is named and kept", func(*testing.T) {
		admin.post("/console/agents/triage/test", "input.ticketId", "three").is(http.StatusUnprocessableEntity).has("ticketId", `value="three"`)
		admin.post("/console/agents/triage/test", "input.ticketId", "3", "input.customer", "{name").has("is not JSON", "{name")
	})

	step("search", func(t *testing.T) {
		for query, found := range map[string]bool{
			"q=zurich+leeds": true, "q=call": true, "q=q3+report": true, "q=9007199254740993": true, "q=home+town": true,
			"q=zeppelin": false, "q=leeds+york": false, "q=ticket": false,
			"status=COMPLETED&source=test&agent=Triage&period=1h": true, "status=FAILED": false, "status=RUNNING": false, "source=cli": false,
			"agent=writer": false, "version=7": false, "version=" + admin.get(own).find(`Version</dt><dd>([^<]*)`): true,
		} {
			if got := strings.Contains(admin.get("/console/monitor?"+query).is(http.StatusOK).Text, own); got != found {
				t.Errorf("%s: found is %v", query, got)
			}
		}
		admin.get("/console/monitor?q=%25").is(http.StatusUnprocessableEntity).has("no letter or digit")
	})

	step("people see only their own runs", func(t *testing.T) {
		admin.get("/console/monitor").has(own, hers)
		user0.get("/console/monitor").has(hers).lacks(own, `<option value="private"`)
		user0.get("/console/monitor?q=leeds").has("No runs match")
		user0.get(own).is(http.StatusNotFound)
		user0.post(own, "do", "up").is(http.StatusNotFound)
		user0.post(hers, "do", "grade").is(http.StatusForbidden)
		user0.get(evaluate).is(http.StatusForbidden)
		user0.get("/console/agents/triage/case").is(http.StatusForbidden)
		user0.get("/console/agents/private/test").is(http.StatusNotFound)
		signIn(t, s, clientKey).post(hers, "do", "up").is(http.StatusForbidden)
	})

	step("ratings are averaged", func(t *testing.T) {
		harness.Equal(t, accuracy(), "–")
		user0.post(hers, "do", "up")
		user0.post(hers, "do", "down", "comment", "Too hasty")
		admin.post(hers, "do", "up").has("Too hasty")
		admin.post(hers, "do", "down", "call", "1.2", "comment", "Not needed").has("Not needed")
		harness.Equal(t, accuracy(), "50%")
		admin.post(own, "do", "grade").has(`local/best</strong> <span class="tag">model`, "It never read the comments.")
		admin.get(evaluate).has("33%", "People 1 of 2 up", "Model 0 of 1 up")
		user0.post(hers, "do", "unrate").lacks("Too hasty")
		harness.Equal(t, accuracy(), "50%")
		admin.post(hers, "do", "grade").has("It never read the comments.")
		user0.get(hers).has(`<span class="tag">model`).lacks("It never read the comments.")
		admin.post(own, "do", "up", "call", "9.9").is(http.StatusNotFound)
		admin.post(own, "do", "up", "comment", strings.Repeat("é", 4001)).is(http.StatusRequestEntityTooLarge).has(strings.Repeat("é", 4001))
	})

	step("a strong example is a test case", func(t *testing.T) {
		admin.post(own, "do", "example", "name", "unrated").has("to which a person gave a thumb up")
		example := admin.post(hers, "do", "example", "name", "ticket four").find(`href="([^"]*)">a strong example`)
		harness.Equal(t, admin.get(example).find(`name="outputs"[^>]*>\s*([^<]*)`), "{\n  \"priority\": \"high\"\n}")
		admin.post("/console/agents/triage/case", "name", "stats", "input.ticketId", "3", "calls", "getStats\r\n", "lacks", "sorry").has("calls getStats")
		admin.post("/console/agents/triage/case", "name", "broken", "outputs", "[1]").is(http.StatusUnprocessableEntity).has("expect.outputs", "[1]")
		admin.get("/console/agents/writer/evaluate").has("No test cases yet")

		first := admin.post(evaluate).place()
		admin.await(first, "1 failed").has("The grader says: It never read the comments.")
		admin.await(evaluate, "1 <small>of 2")
		harness.Contains(t, lastGrading(model.Requests()), `"ideal_answer":{`, "The zeppelin is grounded.", "Decide how urgent", "helpdesk.getStats")

		admin.post(example, "version", "1", "name", "ticket four", "input.ticketId", "4").has("Saved.")
		admin.post(example, "version", "1", "name", "renamed").has("was saved while you were editing")
		second := admin.post(evaluate).place()
		admin.await(second, "Compare")
		admin.get(second + "?against=" + first[strings.LastIndex(first, "/")+1:]).has("0 regressed and 1 improved")
		admin.post(example, "do", "delete").has("Deleted.").lacks("ticket four")
	})

	step("a chat goes on, and is rated", func(t *testing.T) {
		first := admin.test("helper", "message", "Hello there")
		second := admin.test("helper", "message", "And again", "session", strings.TrimPrefix(first, "/console/monitor/"))
		admin.post(second, "do", "up").has("Hello there", "Reply number 1.", "Reply number 2.")
		admin.post(second, "do", "example", "name", "again")
		harness.Equal(t, w.Run("case", "show", "again", "--json").Get("value.earlier.0").Str, "Hello there")

		// The same words in another chat are another request.
		admin.post(second, "do", "grade")
		harness.Contains(t, lastGrading(model.Requests()), `"ideal_answer":{`)
		admin.post(admin.test("helper", "message", "And again"), "do", "grade")
		harness.Lacks(t, lastGrading(model.Requests()), `"ideal_answer":{`)
	})

	step("stop", func(*testing.T) {
		run := "/console/monitor/" + user0.post("/console/agents/triage/test", "message", "wait", "input.ticketId", "3").find(`name="run" value="([^"]*)"`)
		user0.await(run, "succeeded").has("data-live")
		user0.get("/console/monitor?status=RUNNING").has(run)
		user0.post(run, "do", "up").has("has not ended")
		user0.post(run, "do", "stop").has("cancelled by user").lacks("data-live")
		user0.get("/console/monitor?status=CANCELLED_BY_USER").has(run).lacks(hers)
	})

	step("a changed agent begins without ratings", func(t *testing.T) {
		before := admin.get(own).find(`Version</dt><dd>([^<]*)`)
		w.Write("agents/triage.yaml", triage+"description: Changed\n")
		admin.await(evaluate, "No run is rated").has("?version=" + before)
		admin.post(own, "do", "grade") // it did not run with the present instructions
		harness.Lacks(t, lastGrading(model.Requests()), "agent_instructions")
	})
}

// lastGrading returns what the grader was last shown.
func lastGrading(requests []*llm.Request) (prompt string) {
	for _, r := range requests {
		if strings.Contains(r.System, "You grade") {
			prompt = r.Last().Text
		}
	}
	return prompt
}
