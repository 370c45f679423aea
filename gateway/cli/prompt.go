package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A prompt reads messages at a terminal, with editing and history.
type prompt struct {
	editor *term.Terminal
	keys   *keyboard
}

func newPrompt(out *os.File) *prompt {
	keys := &keyboard{Writer: out, in: bufio.NewReader(os.Stdin)}
	return &prompt{term.NewTerminal(keys, ""), keys}
}

// open puts the terminal in the mode that read needs, until the result is called.
// Outside of it, Ctrl-C is a signal.
func (p *prompt) open() (restore func(), err error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = p.editor.SetSize(width, height)
	}
	p.editor.SetBracketedPasteMode(true)
	return func() {
		p.editor.SetBracketedPasteMode(false)
		_ = term.Restore(fd, before)
	}, nil
}

// read returns one message. It goes on past a line that is pasted or ends in a
// backslash. Ctrl-C and Ctrl-D give [io.EOF].
func (p *prompt) read() (string, error) {
	var lines []string
	for p.editor.SetPrompt("> "); ; p.editor.SetPrompt("  ") {
		line, err := p.editor.ReadLine()
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return "", err
		}
		more := p.keys.pasting
		if !more {
			line, more = strings.CutSuffix(line, `\`)
		}
		if lines = append(lines, line); !more {
			return strings.Join(lines, "\n"), nil
		}
	}
}

// A keyboard gives the editor a byte at a time, so as to know whether the end of a
// line came within a paste.
type keyboard struct {
	io.Writer
	in      *bufio.Reader
	recent  string
	pasting bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	const start, end = "\x1b[200~", "\x1b[201~"
	n, err := k.in.Read(p[:min(1, len(p))])
	k.recent = k.recent[max(0, len(k.recent)+n-len(start)):] + string(p[:n])
	k.pasting = k.recent == start || k.pasting && k.recent != end
	return n, err
}
