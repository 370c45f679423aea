package agents

import (
	"fmt"
	"syscall"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestRunsSurviveAKill(t *testing.T) {
	t.Parallel()
	for _, format := range []string{provider.OpenAI, provider.Anthropic} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, format, "")
			s.server = s.w.Serve()
			killMidway(s, func() *h.Server { return s.w.Serve() })
		})
	}
}

// killMidway kills the gateway while runs are at each kind of step, and has the next finish them.
func killMidway(s *stage, next func() *h.Server) {
	thinking := make(chan struct{})
	releases := []func(){s.ledger.Hold("read"), s.ledger.Hold("keyed"), s.ledger.Hold("write"), s.ledger.Hold("below"), func() { close(thinking) }}
	first := calls("write:before", "read:before")
	s.agent("reading", then(first, calls("read:read")), published)
	s.agent("keyed", then(first, calls("keyedWrite:keyed")), published)
	s.agent("writing", then(first, calls("write:write"), calls("write:write")), published)
	s.agent("thinking", provider.Steps(first, provider.Reply{Text: "Done at last", Hold: thinking}), published)
	s.agent("below", then(first, calls("read:below")))
	s.agent("above", then(asks("below")), published, "agents: [below]")
	s.agent("held", then(first, calls("keyedWrite:held")), published, "policy: [{actions: [keyedWrite], effect: approve}]")
	c, ids := s.connect(), map[string]string{}
	for _, name := range []string{"reading", "keyed", "writing", "thinking", "above", "held"} {
		ids[name] = begin(c, name)
	}
	s.ledger.Await(s, "read", "keyed", "write", "below")
	h.Eventually(s, "the model is answering", func() bool { return len(s.requests("thinking")) == 2 })
	s.awaitCall(ids["thinking"], "steps.0.calls.1")
	s.has(s.status(ids["held"]), "status", "WAITING")
	s.server.Kill()
	for _, release := range releases {
		release()
	}

	s.server = next()
	s.w.Run("workflow", "approve", ids["held"])
	for _, id := range ids {
		s.has(s.status(id), "status", "COMPLETED")
	}
	s.ledger.Counts(s, "before=12 read=2 keyed=2 write=1 below=2 held=1")
	h.Equal(s, s.ledger.Seen("keyed")[0].Key, s.ledger.Seen("keyed")[1].Key)
	// The model is told of the write in doubt, and cannot send it again.
	s.has(s.status(ids["writing"]), "steps.1.calls.0.error.code", "outcome_unknown", "steps.2.calls.0.error.code", "permission_denied")
	// Only the answer that was under way is asked for twice.
	for name, want := range map[string]int{"reading": 3, "keyed": 3, "writing": 4, "thinking": 3, "below": 3, "above": 2, "held": 3} {
		h.Equal(s, fmt.Sprint(name, len(s.requests(name))), fmt.Sprint(name, want))
	}
}

func TestShutdownLeavesALongKeyedWriteForTheNextProcess(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "")
	s.server = s.w.Serve()
	releaseKeyed, releasePlain := s.ledger.Hold("keyed"), s.ledger.Hold("plain")
	s.agent("long", then(calls("keyedWrite:keyed", "write:plain")), published)
	id := begin(s.connect(), "long")
	s.ledger.Await(t, "keyed", "plain")
	s.server.Signal(syscall.SIGTERM)
	s.ledger.AwaitHangUp(t, "keyed")
	releasePlain()
	h.Equal(t, s.server.Wait(), 0)
	releaseKeyed()

	s.has(s.status(id), "status", "COMPLETED", "steps.0.calls.#.status", `["succeeded","succeeded"]`)
	s.ledger.Counts(t, "keyed=2 plain=1")
	h.Equal(t, s.ledger.Seen("keyed")[0].Key, s.ledger.Seen("keyed")[1].Key)
}
