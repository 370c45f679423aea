package workflows

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
)

func connect(w *h.Workspace, user, token string) {
	w.T.Helper()
	cmd := w.Command("credential", "set", "ledger", "--user", user)
	cmd.Stdin = strings.NewReader(token + "\n")
	h.Must(w.T, cmd.Run())
}

func TestARefusedCredentialIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	l, w, server, _ := start(t, "    auth: {type: bearer, per_user: true}\n")
	starter := connectAs(w, server, "agent-1")
	connect(w, "agent-1", "a-revoked-token")
	l.Refuse("pay", slices.Repeat([]int{http.StatusUnauthorized}, 10_000)...)
	run := runFlow(starter, "", []string{act("pay", "write")})
	still := starter.Call("get_workflow_run", about(run, `"wait_seconds":1`))
	l.Counts(t, "pay=1")
	has(t, still, "status", "waiting_auth")
	h.Contains(t, still.Get("error.link").Str, server.URL)

	l.Refuse("pay")
	connect(w, "agent-1", "a-new-token")
	has(t, await(starter, run), "status", "succeeded")
	l.Counts(t, "pay=2")
}

func TestARunWaitsForItsStartersCredential(t *testing.T) {
	t.Parallel()
	l, w, server, _ := start(t, "    auth: {type: bearer, per_user: true}\n")
	starter, approver := connectAs(w, server, "agent-1"), connectAs(w, server, "agent-2", "--approve")
	connect(w, "agent-2", "the-approvers-token")
	run := runFlow(starter, "gate>pay", []string{node("gate", "approve", ""), act("pay", "write")})

	// The link connects the starter's account, so nobody else gets it.
	approved := approver.Call("resume_workflow", about(run, approve, withData))
	has(t, approved, "status", "waiting_auth", "error.code", "auth_required")
	h.Lacks(t, approved.Text, server.URL)
	h.Contains(t, starter.Call("get_workflow_run", about(run)).Get("error.link").Str, server.URL)
	l.Counts(t, "pay=0")

	connect(w, "agent-1", "the-starters-token")
	has(t, await(starter, run), "status", "succeeded")
	l.Counts(t, "pay=1")
	h.Equal(t, l.Seen("pay")[0].Authorization, "Bearer the-starters-token")
}
