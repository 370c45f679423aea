package chat_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// piped runs patchbay chat on an input, and returns what it printed.
func piped(t *testing.T, w *harness.Workspace, input string, args ...string) harness.Output {
	cmd, out := w.Command(append([]string{"chat"}, args...)...), new(harness.Log)
	cmd.Stdin, cmd.Stdout = strings.NewReader(input), out
	p := harness.Start(t, cmd)
	status := p.Wait()
	return harness.Output{Stdout: out.String(), Stderr: p.Log.String(), Status: status}
}

// talking starts a chat that takes a message from each line.
func talking(t *testing.T, w *harness.Workspace) (*harness.Process, io.WriteCloser) {
	cmd := w.Command("chat", "clerk", "--lines")
	in, err := cmd.StdinPipe()
	harness.Must(t, err)
	return harness.Start(t, cmd), in
}

func TestCommand(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "")
	w.Serve()

	t.Run("sessions", func(t *testing.T) {
		harness.Contains(t, w.Try("chat", "clerk", "-c", "-m", "Hi").Stderr, "no conversation with clerk")
		first := w.Run("chat", "clerk", "customer=Acme", "-m", "My ticket", "--debug")
		harness.Equal(t, first.Stdout, "Let me look.\nIt is **open**.\n")
		harness.Contains(t, first.Stderr, "Called getTicket of helpdesk", `{"ticket_id":1}`, "chat clerk --session")
		session := w.Run("chat", "clerk", "--sessions", "--json").Get("0.session_id").Str

		w.Run("chat", "clerk", "--continue", "-m", "Thanks")
		w.Run("chat", "clerk", "-m", "Something else")
		last := w.Run("chat", "clerk", "--session", session, "-m", "Bye", "--json")
		harness.Equal(t, last.Get("response").Str, "You said: Bye")
		harness.Contains(t, lastAsked(model).Body.Raw, "Acme", "My ticket", "Thanks")
		harness.Lacks(t, lastAsked(model).Body.Raw, "Something else")
		harness.Contains(t, w.Run("chat", "clerk", "--sessions").Stdout, session, "My ticket", "Something else")
	})

	t.Run("piped input is one message", func(t *testing.T) {
		for _, input := range []string{"é\n\nb\n", "\ufeffé\r\n\r\nb\r\n", "\xff\xfe\xe9\x00\n\x00\n\x00b\x00"} {
			harness.Equal(t, piped(t, w, input, "clerk").Stdout, "You said: é\n\nb\n")
		}
		harness.Equal(t, piped(t, w, "a\r\n\r\nb", "clerk", "--lines").Stdout, "You said: a\nYou said: b\n")
	})

	t.Run("refusals", func(t *testing.T) {
		for want, output := range map[string]harness.Output{
			"message: is empty":       piped(t, w, "", "clerk"),
			"not text in UTF-8":       piped(t, w, "caf\xe9", "clerk"),
			"is a process agent":      piped(t, w, "Hi", "batch"),
			"there is no agent":       piped(t, w, "Hi", "nobody"),
			"no-such-session":         piped(t, w, "Hi", "clerk", "--session", "no-such-session"),
			"No access to this model": piped(t, w, "Now fail\nHi", "clerk", "--lines"),
		} {
			if output.Status == 0 || output.Stdout != "" || !strings.Contains(output.Stderr, want) {
				t.Errorf("want a failure with %q, got status %d and %s", want, output.Status, output)
			}
		}
	})

	t.Run("a model cannot steer the terminal", func(t *testing.T) {
		out := w.Run("chat", "clerk", "-m", "A report").Stdout
		harness.Contains(t, out, "# Report")
		harness.Lacks(t, out, "\x1b")
	})

	t.Run("a guardrail answers, and the chat goes on", func(t *testing.T) {
		harness.Equal(t, piped(t, w, "Charge "+card+"\nSorry", "clerk", "--lines").Stdout, refusal+"\nYou said: Sorry\n")
		harness.Lacks(t, lastAsked(model).Body.Raw, "4111")
	})

	t.Run("Ctrl-C stops the answer and keeps the conversation", func(t *testing.T) {
		p, in := talking(t, w)
		_, _ = io.WriteString(in, "A story\n")
		p.Await("(Once )")
		p.Signal(os.Interrupt)
		p.Await(`(Once \nStopped\.)`)
		_, _ = io.WriteString(in, "Shorter\n")
		in.Close()
		harness.Equal(t, p.Wait(), 0)
		harness.Contains(t, p.Log.String(), "You said: Shorter")
		harness.Equal(t, lastAsked(model).Messages[0].Text, "A story")
	})

	t.Run("an approval is waited for", func(t *testing.T) {
		p, in := talking(t, w)
		_, _ = io.WriteString(in, "Please close\n")
		in.Close()
		w.Run("workflow", "approve", p.Await(`workflow approve (\S+)`))
		harness.Equal(t, p.Wait(), 0)
		harness.Contains(t, p.Log.String(), "It is closed.")
	})
}

func TestAnAnswerOutlastsTheServer(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "")
	rest := make(chan struct{})
	model.Play(clerk(rest))
	s := w.Serve()
	p, in := talking(t, w)
	_, _ = io.WriteString(in, "A story\n")
	in.Close()
	p.Await("(Once )")
	s.Kill()
	close(rest)
	harness.Equal(t, p.Wait(), 0)
	if out := p.Log.String(); strings.Count(out, "Once") != 1 || !strings.Contains(out, "Once upon a time.\n") {
		t.Errorf("the chat printed %q", out)
	}
}
