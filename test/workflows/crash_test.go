package workflows

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
)

func TestWritesInFlightAtAKill(t *testing.T) {
	t.Parallel()
	l, w, server, c := start(t, "")
	names := []string{"arrived", "missed", "keyed", "read"}
	runs, releases := map[string]h.Result{}, []func(){}
	for name, operation := range map[string]string{"arrived": "write", "missed": "write", "keyed": "keyedWrite", "read": "read"} {
		releases = append(releases, l.Hold(name))
		c.Call("create_workflow", flow(name, name+"-read>"+name+"-write>"+name+">out",
			act(name+"-read", "read"), act(name+"-write", "write"), act(name, operation), output("$json.times")))
		runs[name] = c.Call("run_workflow", with(`{"workflow_id":"`+name+`"}`, noWait))
	}
	l.Await(t, names...)
	server.Kill()
	for _, release := range releases {
		release()
	}

	c = w.Serve().Connect()
	for _, name := range []string{"keyed", "read"} {
		has(t, await(c, runs[name]), "status", "succeeded", "result", "2")
	}
	h.Equal(t, l.Seen("keyed")[0].Key, l.Seen("keyed")[1].Key)
	for _, name := range []string{"arrived", "missed"} {
		has(t, await(c, runs[name]), "status", "failed", "failed_step_id", name, "error.code", "outcome_unknown")
		h.Contains(t, w.Try("workflow", "retry", runs[name].Get("run_id").Str).Stderr, "workflow settle")
	}
	l.Counts(t, "arrived=1 missed=1")

	h.Equal(t, w.Run("workflow", "settle", runs["arrived"].Get("run_id").Str, "--arrived", "--output", `{"times":7}`, "--json").Get("result").Int(), 7)
	h.Equal(t, w.Run("workflow", "settle", runs["missed"].Get("run_id").Str, "--resend", "--json").Get("result").Int(), 2)
	l.Counts(t, "arrived=1 missed=2")
	for _, name := range names {
		l.Counts(t, name+"-read=1 "+name+"-write=1")
	}
}

func TestShutdownWaitsForAWriteButNotForARead(t *testing.T) {
	t.Parallel()
	l, w, server, c := start(t, "")
	releaseRead, releaseWrite := l.Hold("read"), l.Hold("write")
	run := runFlow(c, "first>read first>write>after", []string{act("first", "read"), act("read", "read"), act("write", "write"), act("after", "write")}, noWait)
	l.Await(t, "read", "write")
	server.Signal(syscall.SIGTERM)
	l.AwaitHangUp(t, "read")
	releaseWrite()
	h.Equal(t, server.Wait(), 0)
	l.Counts(t, "after=0")

	releaseRead()
	h.Equal(t, w.Run("workflow", "status", run.Get("run_id").Str, "--wait", "--json").Get("status").Str, "succeeded")
	l.Counts(t, "first=1 read=2 write=1 after=1")
}

// serveUpgraded serves a workspace from a binary that differs from the
// one that the other tests use.
func serveUpgraded(t *testing.T, w *h.Workspace) *h.Server {
	t.Helper()
	binary, err := os.ReadFile(h.Bin("patchbay"))
	h.Must(t, err)
	dir := t.TempDir()
	h.Must(t, os.WriteFile(filepath.Join(dir, "new"), append(binary, "a later release"...), 0o700))
	// A file that this process has had open for writing may be busy in a child that another test is starting.
	h.Must(t, exec.Command("cp", filepath.Join(dir, "new"), filepath.Join(dir, "patchbay")).Run())
	h.Must(t, os.Symlink(h.Bin("patchbay-plugin-openapi"), filepath.Join(dir, "patchbay-plugin-openapi")))

	cmd := w.Command("serve", "--listen", "127.0.0.1:0")
	cmd.Path, cmd.Env = filepath.Join(dir, "patchbay"), append(cmd.Env, "PATCHBAY_ADMIN_KEY="+h.AdminKey)
	server := &h.Server{Process: h.Start(t, cmd)}
	server.URL = server.Await(`(http://127\.0\.0\.1:\d+)/mcp`)
	return server
}

func TestRunsSurviveAnUpgrade(t *testing.T) {
	t.Parallel()
	l, w, server, c := start(t, "")
	waiting := runGated(c, "")
	release := l.Hold("slow")
	c.Call("create_workflow", flow("long", "first>slow", act("first", "read"), act("slow", "read")))
	running := c.Call("run_workflow", with(`{"workflow_id":"long"}`, noWait))
	l.Await(t, "slow")
	server.Kill()
	release()

	c = serveUpgraded(t, w).Connect()
	has(t, c.Call("resume_workflow", about(waiting, approve)), "status", "succeeded")
	has(t, await(c, running), "status", "succeeded")
	l.Counts(t, "before=1 pay=1 first=1")
}

func TestRunsSurviveBackupAndRestore(t *testing.T) {
	t.Parallel()
	l, w, server, c := start(t, "")
	waiting := runGated(c, "")
	release := l.Hold("slow")
	c.Call("create_workflow", flow("long", "read>write>slow", act("read", "read"), act("write", "write"), act("slow", "read")))
	running := c.Call("run_workflow", with(`{"workflow_id":"long"}`, noWait))
	l.Await(t, "slow")
	backup := filepath.Join(t.TempDir(), "backup.gz")
	w.Run("backup", backup)
	server.Kill()
	release()

	restored := l.Workspace(t, "")
	restored.Run("restore", backup)
	c = restored.Serve().Connect()
	has(t, c.Call("resume_workflow", about(waiting, approve)), "status", "succeeded")
	has(t, await(c, running), "status", "succeeded")
	// Checkpoints are not in a backup, so the read repeats; the write does not.
	l.Counts(t, "before=1 pay=1 read=2 write=1")
}
