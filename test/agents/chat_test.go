package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestChats(t *testing.T) {
	perform(t, "guardrails:\n  message: Not here.\n  rules:\n    birds: {words: [osprey], applies_to: [input]}\n", nil,
		scene{"a session", session}, scene{"a stop in a call", stopInACall}, scene{"a stop in the text", stopInTheText},
		scene{"a blocked message", blockedMessage}, scene{"a long session", longSession})
}

const chat = "type: chat"

// latest returns an agent's newest run.
func (s *stage) latest(name string) gjson.Result {
	s.Helper()
	return s.status(s.w.Run("agent", "runs", name, "--json").Get("0.run_id").Str)
}

// heard returns the messages of an agent's last request, as one text.
func (s *stage) heard(name string) string {
	requests := s.requests(name)
	return fmt.Sprintf("%+v", requests[len(requests)-1].Messages)
}

func session(s *stage) {
	s.agent("clerk", then(calls("read:turn")), chat, "inputs: {customer: {}}", "max_tool_calls: 1")
	s.w.Run("chat", "clerk", "customer=Acme", "-m", "First")
	first := s.latest("clerk")
	s.w.Run("chat", "clerk", "--continue", "-m", "Second")
	// The limit of calls is for each message, and the inputs are told once.
	s.has(s.latest("clerk"), "status", "COMPLETED", "session_id", first.Get("run_id").Str, "inputs.customer", "Acme", "tool_calls", "1")
	h.Contains(s, s.heard("clerk"), "First", `"times":1`, "Done", "Second", `"times":2`)
	h.Equal(s, strings.Count(s.heard("clerk"), "Acme"), 1)

	s.w.Run("chat", "clerk", "customer=Bolt", "-m", "Another")
	h.Lacks(s, s.heard("clerk"), "First", "Acme")

	s.agent("other", then(), chat)
	h.Contains(s, s.w.Try("chat", "other", "--session", first.Get("run_id").Str, "-m", "Hello").Stderr, "no session")
	s.agent("batch", then())
	h.Contains(s, s.w.Try("chat", "batch", "-m", "Hello").Stderr, "batch")
	h.Equal(s, len(s.requests("other"))+len(s.requests("batch")), 0)
}

func (s *stage) stopLatest(name string) {
	s.Helper()
	s.w.Run("agent", "stop", s.w.Run("agent", "runs", name, "--json").Get("0.run_id").Str)
}

func stopInACall(s *stage) {
	defer s.ledger.Hold("endless")()
	s.agent("looker", provider.InTurn(calls("read:quick", "read:endless"), provider.Say("Done")), chat)
	asking := h.Start(s, s.w.Command("chat", "looker", "-m", "Look it up"))
	s.ledger.Await(s, "endless")
	s.awaitCall(s.w.Run("agent", "runs", "looker", "--json").Get("0.run_id").Str, "steps.0.calls.0")
	h.Contains(s, s.w.Try("chat", "looker", "--continue", "-m", "Hurry").Stderr, "has not finished")
	s.stopLatest("looker")
	s.ledger.AwaitHangUp(s, "endless")
	asking.Wait()
	s.has(s.latest("looker"), "status", "CANCELLED_BY_USER", "steps.0.calls.#.status", `["succeeded","interrupted"]`)

	s.w.Run("chat", "looker", "--continue", "-m", "Never mind")
	h.Contains(s, s.heard("looker"), "Look it up", `"times":1`, "may still have happened", "Never mind")
	s.ledger.Counts(s, "endless=1")
}

func stopInTheText(s *stage) {
	s.agent("teller", provider.InTurn(provider.Reply{Text: "Once upon a time", Hold: make(chan struct{})}, provider.Say("Done")), chat)
	var said h.Log
	cmd := s.w.Command("chat", "teller", "-m", "A story")
	cmd.Stdout = &said
	asking := h.Start(s, cmd)
	h.Eventually(s, "the first word has come", func() bool { return strings.Contains(said.String(), "Once") })
	s.stopLatest("teller")
	asking.Wait()
	s.has(s.latest("teller"), "steps.0.interrupted", "true")

	s.w.Run("chat", "teller", "--continue", "-m", "Shorter")
	h.Contains(s, s.heard("teller"), "A story", "Once", "Shorter")
}

func blockedMessage(s *stage) {
	s.agent("guarded", then(), chat, "inputs: {customer: {}}")
	h.Contains(s, s.w.Run("chat", "guarded", "customer=Acme", "-m", "An osprey").Stdout, "Not here.")
	s.w.Run("chat", "guarded", "--continue", "-m", "A sparrow")
	h.Contains(s, s.heard("guarded"), "A sparrow", "Acme")
	h.Lacks(s, s.heard("guarded"), "osprey")
}

func longSession(s *stage) {
	s.agent("patient", then(), chat, "inputs: {customer: {}}")
	cmd := s.w.Command("chat", "patient", "customer=Acme", "--lines")
	cmd.Stdin = strings.NewReader(strings.Join(numbered("message-%d "+strings.Repeat("x", 150<<10), 4), "\n"))
	h.Must(s, cmd.Run())
	heard := strings.ReplaceAll(s.heard("patient"), "x", "")
	h.Contains(s, heard, "message-2", "message-3", "message-4", "Acme")
	h.Lacks(s, heard, "message-1")

	// Inputs that have changed take room too.
	s.agent("fickle", then(), chat, "inputs: {page: text}")
	s.w.Run("chat", "fickle", "page=none", "-m", "Hello")
	for _, page := range numbered("page=page-%d"+strings.Repeat("x", 110<<10), 5) {
		s.w.Run("chat", "fickle", page, "--continue", "-m", "And this?")
	}
	h.Equal(s, strings.Count(s.heard("fickle"), "page-"), 4)
}
