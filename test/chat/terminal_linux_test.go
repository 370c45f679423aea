package chat_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// newTerminal returns the two ends of a pseudo-terminal.
func newTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	harness.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { terminal.Close(); keyboard.Close() })
	return keyboard, terminal
}

func TestAtATerminal(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "")
	w.Run("chat", "clerk", "-m", "Earlier")
	keyboard, terminal := newTerminal(t)
	cmd := w.Command("chat", "clerk", "--continue")
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := harness.Start(t, cmd)
	prompts := 0
	press := func(keys string) {
		const pasteOn = "\x1b[?2004h"
		prompts++
		harness.Eventually(t, "a prompt", func() bool { return strings.Count(p.Log.String(), pasteOn) == prompts })
		_, _ = io.WriteString(keyboard, keys)
	}

	press("Read: \x1b[200~one\rtwo\x1b[201~ and\\\rthree\r")
	p.Await("(You said: Read: one\ntwo and\nthree)")
	press("Now fail\r")
	press("A story\r")
	p.Await("(Once )")
	_, _ = io.WriteString(keyboard, "\x03")
	press("\x04")

	harness.Equal(t, p.Wait(), 0)
	harness.Contains(t, p.Log.String(), "> Earlier\nYou said: Earlier", "No access to this model", "Stopped.", "Go on with:")
	harness.Contains(t, lastAsked(model).Body.Raw, "Earlier")
	modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	if err != nil || modes.Lflag&unix.ECHO == 0 {
		t.Errorf("the terminal was not restored: %v", err)
	}
}
