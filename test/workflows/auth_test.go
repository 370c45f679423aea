package workflows

import (
	"strings"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
)

func TestARunWaitsForItsStartersCredential(t *testing.T) {
	t.Parallel()
	l, w, server, _ := start(t, "    auth: {type: bearer, per_user: true}\n")
	connect := func(user, token string) {
		cmd := w.Command("credential", "set", "ledger", "--user", user)
		cmd.Stdin = strings.NewReader(token + "\n")
		h.Must(t, cmd.Run())
	}
	starter, approver := connectAs(w, server, "agent-1"), connectAs(w, server, "agent-2", "--approve")
	connect("agent-2", "the-approvers-token")
	run := runFlow(starter, "gate>pay", []string{node("gate", "approve", ""), act("pay", "write")})

	// The link connects the starter's account, so nobody else gets it.
	approved := approver.Call("resume_workflow", about(run, approve, withData))
	has(t, approved, "status", "waiting_auth", "error.code", "auth_required")
	h.Lacks(t, approved.Text, server.URL)
	h.Contains(t, starter.Call("get_workflow_run", about(run)).Get("error.link").Str, server.URL)
	l.counts(t, "pay=0")

	connect("agent-1", "the-starters-token")
	has(t, await(starter, run), "status", "succeeded")
	l.counts(t, "pay=1")
	h.Equal(t, l.seen("pay")[0].authorization, "Bearer the-starters-token")
}
