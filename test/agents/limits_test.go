package agents

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

// database opens the workspace's, so that a test can stand in for days of use.
func (s *stage) database() *sql.DB {
	db, err := sql.Open("sqlite", s.w.Path(".patchbay/patchbay.db")+"?_pragma=busy_timeout(30000)")
	h.Must(s, err)
	s.Cleanup(func() { db.Close() })
	return db
}

func TestLimitsOfMessages(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "")
	s.server = s.w.Serve()
	s.agent("task", then(), published, "inputs: {a: text}")
	c, inputs := s.connect(), `{"a":"b"}`
	opening := func(size int) string {
		return fmt.Sprintf(`"inputs":%s,"message":%q`, inputs, strings.Repeat("x", size-len(inputs)))
	}
	s.has(s.status(begin(c, "task", opening(1<<20))), "status", "COMPLETED")
	h.Contains(t, c.Fail("too_large", "run_action", startAction("task", opening(1<<20+1))).Text, "1048577 bytes", "limit of 1048576")

	s.agent("talk", then(), chat)
	s.w.Run("chat", "talk", "-m", "First")
	session := s.latest("talk").Get("run_id").Str
	const copies = `WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 998) `
	for _, statement := range []string{
		`INSERT INTO runs (id, workflow_id, agent, user_name, status, leg, asked, ended_ms, state)
			SELECT '0-' || n, workflow_id, agent, user_name, status, leg, asked, ended_ms, state FROM runs, copies WHERE id = $1`,
		`INSERT INTO agent_runs SELECT '0-' || n, source, session_id, opening FROM agent_runs, copies WHERE run_id = $1`,
	} {
		_, err := s.database().Exec(copies+statement, session)
		h.Must(t, err)
	}
	s.w.Run("chat", "talk", "--session", session, "-m", "The thousandth")
	h.Contains(t, s.w.Try("chat", "talk", "--session", session, "-m", "One more").Stderr, "may have 1000 messages")
}

func TestRunsAreDeletedAfterTheirRetention(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "workflows: {retention_days: 2}\n")
	s.server = s.w.Serve()
	s.agent("keeper", then(calls("write:kept")), chat)
	s.w.Run("chat", "keeper", "-m", "Long ago")
	old := s.latest("keeper").Get("run_id").Str
	s.w.Run("chat", "keeper", "--continue", "-m", "Yesterday")
	s.server.Stop()
	db := s.database()
	_, err := db.Exec(`UPDATE runs SET ended_ms = ended_ms - 86400000 * iif(id = $1, 3, 1)`, old)
	h.Must(t, err)

	s.server = s.w.Serve()
	h.Eventually(t, "the old run is gone", func() bool { return strings.Contains(s.w.Try("agent", "status", old).Stderr, "there is no run") })
	for _, table := range []string{"run_data", "run_writes", "agent_runs", "agent_entries"} {
		var runs int
		h.Must(t, db.QueryRow(`SELECT count(DISTINCT run_id) FROM `+table).Scan(&runs))
		h.Equal(t, fmt.Sprint(table, runs), fmt.Sprint(table, 1))
	}
	// The session goes on without it.
	s.w.Run("chat", "keeper", "--continue", "-m", "Today")
	s.has(s.latest("keeper"), "session_id", old)
	h.Contains(t, s.heard("keeper"), "Yesterday", "Today")
	h.Lacks(t, s.heard("keeper"), "Long ago")
}
