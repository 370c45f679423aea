package agents

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestRuns(t *testing.T) {
	perform(t, "guardrails:\n  message: Not here.\n  rules:\n    birds: {words: [osprey], applies_to: [input, tool_results]}\n", h.Files{
		"skills/refunds/SKILL.md": "---\nname: refunds\ndescription: How to refund an order\n---\nRefund within 30 days.\n",
		"contexts/hours.md":       "---\nsummary: Opening hours\n---\nWe open at nine.\n",
		"specs/wide.yaml":         wideSpec(),
	},
		scene{"a whole run", wholeRun}, scene{"five at a time", fiveAtATime}, scene{"failures beside successes", failuresBesideSuccesses},
		scene{"the limit of calls", limitOfCalls}, scene{"the budget", tokenBudget}, scene{"fallback", fallback},
		scene{"many actions", manyActions}, scene{"skills and contexts", skillsAndContexts}, scene{"guardrails", guardrails},
		scene{"stopping", stopping}, scene{"versions", versions}, scene{"a large result", largeResult})
}

func wholeRun(s *stage) {
	look := calls("read:t-7")
	look.Text, look.Usage = "I will look it up.", provider.Usage{Input: 100, Output: 10}
	finish := provider.Call("set_outputs", `{"urgent":true,"id":9007199254740993}`)
	finish.Text, finish.Usage = "It is urgent.", provider.Usage{Input: 200, Cached: 80, Output: 20}
	s.agent("triage", provider.Steps(look, finish), "inputs: {ticket: {type: integer}}", "outputs: {urgent: {type: boolean}, id: {type: integer}}")
	run := s.run("triage", "ticket=7", "-m", "Is it urgent?")
	s.has(run, "status", "COMPLETED", "response", "It is urgent.", "outputs.urgent", "true", "outputs.id", "9007199254740993",
		"inputs", `{"ticket":7}`, "tokens", `{"input":300,"cached":80,"output":30}`, "model_calls", "2", "tool_calls", "1", "version", "1", "source", "cli")
	s.has(run.Get("steps.0.calls.0"), "id", "1.1", "operationId", "read", "status", "succeeded", "reasoning", "I will look it up.",
		"input.name", "t-7", "output.response_content.times", "1", "summary", "Called read of ledger")

	first, second := s.requests("triage")[0], s.requests("triage")[1]
	h.Equal(s, strings.Join(first.ToolNames(), " "), "set_outputs read_result ledger_read ledger_write ledger_keyedWrite")
	h.Contains(s, first.Last().Text, "Is it urgent?", `{"ticket":7}`)
	h.Contains(s, second.Last().Results[0].Text, `"times":1`)
	// What providers cache is the same at each step.
	h.Equal(s, first.System+first.Body.Get("tools").Raw, second.System+second.Body.Get("tools").Raw)
	h.Equal(s, second.Caching, true)

	s.has(gjson.Parse(s.w.Run("agent", "runs", "triage", "--status", "completed", "--json").Stdout),
		"#", "1", "0.tokens", run.Get("tokens|@ugly").Raw, "0.model_calls", "2", "0.tool_calls", "1")
	h.Contains(s, s.w.Run("agent", "status", run.Get("run_id").Str).Stdout, "COMPLETED", "Called read of ledger", "It is urgent.")
}

func fiveAtATime(s *stage) {
	var releases []func()
	for _, name := range numbered("p%d", 7) {
		releases = append(releases, s.ledger.Hold(name))
	}
	s.agent("wide", then(calls(numbered("read:p%d", 7)...).And("agent_aside", `{"message":"Help"}`)), published, "agents: [aside]")
	s.agent("aside", then(calls("read:aside")))
	id := begin(s.connect(), "wide")
	// An agent's call takes none of the five turns.
	s.ledger.Await(s, "p1", "p2", "p3", "p4", "p5", "aside")
	s.ledger.Counts(s, "p6=0 p7=0")
	releases[1]()
	s.ledger.Await(s, "p6")
	s.has(s.awaitCall(id, "steps.0.calls.1"), "steps.0.calls.0.status", "running")
	s.ledger.Counts(s, "p7=0")
	h.Equal(s, len(s.requests("wide")), 1)
	for _, release := range slices.Delete(releases, 1, 2) {
		release()
	}

	made := s.status(id).Get("steps.0.calls").Array()
	for i, result := range s.results("wide", 1)[:7] {
		h.Contains(s, result.Text, fmt.Sprintf(`"p%d"`, i+1))
	}
	// Each has its own times: the second ended before the sixth began, and the first after.
	end := func(call gjson.Result) float64 {
		return float64(call.Get("started_at").Time().UnixMilli()) + call.Get("execution_ms").Num
	}
	if sixth := float64(made[5].Get("started_at").Time().UnixMilli()); end(made[1]) > sixth+1 || end(made[0])+1 < sixth {
		s.Fatalf("the calls' times are not their own: %s", made)
	}
}

func failuresBesideSuccesses(s *stage) {
	s.ledger.Refuse("bad", http.StatusNotFound)
	s.agent("mixed", then(calls("read:bad", "read:good", "write:denied").And("ledger_read", `{}`).And("ledger_read", `{"name":`)),
		"policy: [{actions: [write], effect: deny}]")
	s.has(s.run("mixed"), "status", "COMPLETED", "steps.0.calls.#.status", `["failed","succeeded","failed","failed","failed"]`,
		"steps.0.calls.#.error.code", `["upstream_error","not_found","invalid_argument","invalid_argument"]`)
	results := s.results("mixed", 1)
	h.Contains(s, results[0].Text, "404")
	h.Contains(s, results[1].Text, `"good"`)
	h.Lacks(s, strings.Join(s.requests("mixed")[0].ToolNames(), " "), "ledger_write")
	s.ledger.Counts(s, "denied=0")
}

func limitOfCalls(s *stage) {
	s.agent("endless", provider.Steps(calls("read:loop", "read:loop", "read:loop", "read:loop")))
	run := s.run("endless")
	s.has(run, "status", "SYSTEM_CANCELED", "tool_calls", "30", "steps.7.calls.#.status", `["succeeded","succeeded","interrupted","interrupted"]`)
	s.ledger.Counts(s, "loop=30")
	s.server.Await(`limit of 30 tool calls.*` + run.Get("run_id").Str)

	s.agent("exact", then(calls("read:two", "read:two")), "max_tool_calls: 2")
	s.has(s.run("exact"), "status", "COMPLETED")
	s.agent("inventive", provider.Steps(provider.Call("no_such_tool", "{}")), "max_tool_calls: 2")
	s.has(s.run("inventive"), "status", "SYSTEM_CANCELED", "model_calls", "3")
}

func tokenBudget(s *stage) {
	costly := calls("read:costly")
	costly.Usage = provider.Usage{Input: 390, Output: 10}
	s.agent("thrifty", provider.Steps(costly), "token_budget: 1000")
	run := s.run("thrifty")
	s.has(run, "status", "SYSTEM_CANCELED", "model_calls", "3")
	h.Contains(s, run.Get("error.message").Str, "1200 tokens of a budget of 1000")

	// An agent that is called spends its caller's budget.
	cheap := asks("spender")
	cheap.Usage = provider.Usage{Input: 90, Output: 10}
	s.agent("spender", provider.Steps(costly))
	s.agent("payer", then(cheap), "token_budget: 800", "agents: [spender]")
	s.has(s.run("payer"), "status", "SYSTEM_CANCELED", "model_calls", "1", "tokens.input", "90")
	h.Equal(s, len(s.requests("spender")), 2)
}

func fallback(s *stage) {
	bestIsDown := func(r *provider.Request) provider.Reply {
		if r.Model == "best" {
			return provider.Fail(http.StatusServiceUnavailable)
		}
		return provider.Say("Done")
	}
	s.agent("auto", bestIsDown)
	s.has(s.run("auto"), "status", "COMPLETED", "steps.0.model", "local/next")

	s.agent("named", func(r *provider.Request) provider.Reply {
		if r.Step() == 0 {
			return calls("write:once")
		}
		return bestIsDown(r)
	}, "model: local/best")
	run := s.run("named")
	s.has(run, "status", "FAILED", "error.code", "unavailable")
	h.Equal(s, slices.ContainsFunc(s.requests("named"), func(r *provider.Request) bool { return r.Model != "best" }), false)

	// A retry goes on from the step that failed, and a rate limit is waited out.
	s.scripts.Store("named", provider.InTurn(provider.Fail(http.StatusTooManyRequests), provider.Say("Done")))
	s.w.Run("workflow", "retry", run.Get("run_id").Str)
	s.has(s.status(run.Get("run_id").Str), "status", "COMPLETED", "response", "Done")
	s.ledger.Counts(s, "once=1")

	s.agent("lost", bestIsDown, "model: local/bets")
	h.Contains(s, s.refused("lost"), "there is no model", "local/best")
}

func wideSpec() string {
	return "openapi: 3.1.0\ninfo: {title: Wide, version: '1'}\nservers: [{url: 'http://127.0.0.1:1'}]\npaths:\n" +
		strings.Join(numbered("  /things%[1]d: {get: {operationId: thing%[1]d, responses: {'200': {description: It}}}}\n", 40), "")
}

func manyActions(s *stage) {
	s.agent("searcher", then(provider.Call("search_actions", `{"query":"keyedWrite"}`),
		provider.Call("run_action", `{"app_name":"ledger","context":{"operationId":"keyedWrite","name":"found"},"response_projection":"times"}`).
			And("run_action", `{"app_name":"probe","context":{"operationId":"echo"}}`).And("run_action", `{}`)),
		"apps: [ledger, wide]", "required: {ledger: [read]}")
	s.has(s.run("searcher"), "status", "COMPLETED", "steps.1.calls.0.operationId", "keyedWrite", "steps.1.calls.0.output.response_content", "1",
		"steps.1.calls.1.error.code", "not_found", "steps.1.calls.2.error.code", "invalid_argument")
	h.Equal(s, strings.Join(s.requests("searcher")[0].ToolNames(), " "), "read_result search_actions list_actions run_action ledger_read")
	h.Contains(s, s.results("searcher", 1)[0].Text, `"operationId":"keyedWrite"`)
}

func skillsAndContexts(s *stage) {
	s.agent("learned", then(provider.Call("get_skill_content", `{"skill_id":"refunds"}`).And("get_context", `{"context_id":"hours"}`)),
		"apps: []", "skills: [refunds]", "contexts: [hours]")
	s.has(s.run("learned"), "status", "COMPLETED")
	h.Contains(s, s.requests("learned")[0].System, "refunds: How to refund an order", "hours: Opening hours")
	h.Contains(s, s.results("learned", 1)[0].Text, "Refund within 30 days.")
	h.Contains(s, s.results("learned", 1)[1].Text, "We open at nine.")

	s.agent("unlearned", then(), "apps: []")
	s.run("unlearned")
	h.Equal(s, len(s.requests("unlearned")[0].Tools), 0)
	h.Lacks(s, s.requests("unlearned")[0].System, "refunds", "hours")
}

func guardrails(s *stage) {
	s.agent("guarded", then(calls("read:osprey")), "inputs: {bird: {optional: true}}", "outputs: {count: {type: integer}}")
	s.has(s.run("guarded", "bird=osprey"), "status", "COMPLETED", "response", "Not here.", "blocked", "birds", "outputs", "")
	h.Equal(s, len(s.requests("guarded")), 0)
	s.has(s.run("guarded"), "status", "COMPLETED", "response", "Not here.", "tool_calls", "1")
	h.Equal(s, len(s.requests("guarded")), 1)
}

func stopping(s *stage) {
	defer s.ledger.Hold("slow-read")()
	finishWrite := s.ledger.Hold("slow-write")
	s.agent("stopped", then(calls("read:slow-read", "write:slow-write"), calls("write:never")), published)
	id := begin(s.connect(), "stopped")
	s.ledger.Await(s, "slow-read", "slow-write")
	s.has(gjson.Parse(s.w.Run("agent", "stop", id, "--json").Stdout), "status", "CANCELLED_BY_USER", "steps.0.calls.0.status", "interrupted")
	s.ledger.AwaitHangUp(s, "slow-read")

	// A write without a key is seen through, so that what came of it is known.
	finishWrite()
	s.awaitCall(id, "steps.0.calls.1")
	s.ledger.Counts(s, "never=0")
	h.Equal(s, len(s.requests("stopped")), 1)
}

func versions(s *stage) {
	s.agent("revised", then(), "model: local/next")
	s.w.Run("agent", "save", s.file("revised", "model: local/best"), "--over", "revised")
	s.has(s.run("revised"), "version", "2", "steps.0.model", "local/best")
	s.has(s.run("revised", "--version", "1"), "version", "1", "steps.0.model", "local/next")
	h.Contains(s, s.w.Try("agent", "save", s.file("revised", "type: chat"), "--over", "revised").Stderr, "a type cannot be changed")

	s.agent("talker", then(), "type: chat")
	h.Contains(s, s.refused("talker"), "is a chat agent")
	h.Contains(s, s.refused("default"), "has no model")
}

func largeResult(s *stage) {
	s.agent("reader", func(r *provider.Request) provider.Reply {
		switch r.Step() {
		case 0:
			return provider.Call("probe_big", `{"n":1000000}`).And("probe_image", "{}")
		case 1:
			return provider.Call("read_result", fmt.Sprintf(`{"result_id":%s,"response_projection":"length(@)"}`, gjson.Get(r.Last().Results[0].Text, "result_id").Raw))
		}
		return provider.Say("Done")
	}, "apps: [probe]", "actions: {probe: [big, image]}")
	run := s.run("reader")
	s.has(run, "steps.0.calls.0.output.truncated", "true", "steps.0.calls.1.output.attachments.0.mime_type", "image/png")
	h.Equal(s, run.Get("steps.1.calls.0.output.response_content").Int() > 999_000, true)

	// An agent's answer may be too long as well, for a caller that has no action.
	s.agent("wordy", provider.Steps(provider.Say(strings.Repeat("x", 100_000))))
	s.agent("listener", func(r *provider.Request) provider.Reply {
		if r.Step() != 1 {
			return then(asks("wordy"))(r)
		}
		return provider.Call("read_result", fmt.Sprintf(`{"result_id":%s,"response_projection":"length(response)"}`, gjson.Get(r.Last().Results[0].Text, "result_id").Raw))
	}, "apps: []", "agents: [wordy]")
	s.has(s.run("listener"), "steps.1.calls.0.output.response_content", "100000")
}

func TestSchemasAreThoseOfTheMoment(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "")
	s.server = s.w.Serve()
	release := s.ledger.Hold("first")
	s.agent("current", then(calls("read:first")), published)
	c := s.connect()
	id := begin(c, "current")
	s.ledger.Await(s, "first")
	s.w.Write("specs/ledger.yaml", strings.Replace(s.w.Read("specs/ledger.yaml"), "operationId: read,",
		"operationId: read, parameters: [{name: colour, in: query, schema: {type: string}}],", 1))
	h.Eventually(t, "the spec is reloaded", func() bool {
		return strings.Contains(c.Call("list_actions", `{"requests":[{"app_name":"ledger"}]}`).Text, "colour")
	})
	release()
	s.has(s.status(id), "status", "COMPLETED")
	h.Lacks(t, s.requests("current")[0].Body.Get("tools").Raw, "colour")
	h.Contains(t, s.requests("current")[1].Body.Get("tools").Raw, "colour")
}
