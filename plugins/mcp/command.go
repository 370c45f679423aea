package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/client"

	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	// startTimeout leaves time for npx, uvx or docker to download a server.
	startTimeout = 3 * time.Minute
	// grace is how long a process has to exit after each way of asking it to.
	grace = 500 * time.Millisecond
	// markVariable tells the processes of one run of a command from all others.
	markVariable = "PATCHBAY_MCP_RUN"
)

var errExited = errors.New("it exited")

// A command is a server that runs as a child process.
type command struct {
	argv       []string
	env        map[string]string
	dir        string
	replyLimit int64
}

func newCommand(config sdk.Config, replyLimit int64) (*command, error) {
	settings := config.Upstream.MCP
	if len(config.Auth) > 0 || len(headersIn(config.Upstream)) > 0 || settings.Transport != "" {
		return nil, errors.New("auth, headers and mcp.transport are for a server at a url; give a command its secrets in mcp.env")
	}
	c := &command{argv: settings.Command, env: settings.Env, dir: settings.Cwd, replyLimit: replyLimit}
	if !filepath.IsAbs(c.dir) {
		c.dir = filepath.Join(config.Dir, c.dir)
	}
	return c, nil
}

// String leaves out the arguments, which may hold a key.
func (c *command) String() string {
	program, _, _ := strings.Cut(c.argv[0], " -")
	return fmt.Sprintf("%q", filepath.Base(program))
}

func (c *command) connect(s *session) error {
	ctx, cancel := context.WithTimeout(s.life, startTimeout)
	defer cancel()

	t, err := c.start(ctx, s)
	if errors.Is(err, errExited) && ctx.Err() == nil {
		// Some older servers exit if their first request is not initialize.
		s.output.reset()
		t, err = c.start(ctx, s, client.WithProtocolVersion(lastSessionVersion))
	}
	if err == nil {
		context.AfterFunc(t.life, func() { s.end(context.Cause(t.life)) })
		return nil
	}
	if f, ok := errors.AsType[*failure](err); ok && f.hint != "" {
		return f
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer the handshake within %s%s", startTimeout, s.output.quote())
	}
	return &failure{cause: err, reach: notRun, hint: "check mcp.command and mcp.env; the command must speak MCP on its standard input and output"}
}

// start runs the command and shakes hands with it. The process stays in the
// plugin's process group, which ends with the gateway.
func (c *command) start(ctx context.Context, s *session, options ...client.ClientOption) (*stdio, error) {
	if info, err := os.Stat(c.dir); err != nil || !info.IsDir() {
		return nil, &failure{cause: fmt.Errorf("there is no folder %s to run it in", c.dir), reach: notRun, hint: "check mcp.cwd"}
	}
	mark := markVariable + "=" + rand.Text()
	running, terminate := context.WithCancel(context.Background())
	cmd := exec.CommandContext(running, c.program(), c.argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = c.dir, &s.output.stderr, grace
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(cmd.Environ(), mark)
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}

	stdin, stdout, err := startPiped(cmd)
	if err != nil {
		terminate()
		return nil, c.cannotStart(err)
	}
	t := newStdio(stdin, c.replyLimit, &s.output.noise, terminate)
	read := make(chan struct{})
	go func() {
		defer close(read)
		t.read(stdout)
		time.AfterFunc(grace, terminate) // it can answer nothing more
	}()
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		killMarked(mark)
		// Its last answers are still to be read, unless a stray keeps the pipe open.
		select {
		case <-read:
		case <-time.After(grace):
		}
		stdout.Close()
		t.end(fmt.Errorf("%w (%s)%s", errExited, cmd.ProcessState, s.output.quote()))
	}()
	return t, s.handshake(ctx, t, options...)
}

// startPiped starts cmd. Unlike that of [exec.Cmd.StdoutPipe], its stdout stays
// open after Wait.
func startPiped(cmd *exec.Cmd) (stdin, stdout *os.File, err error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, nil, err
	}
	defer childOut.Close()
	cmd.Stdin, cmd.Stdout = childIn, childOut
	if err = cmd.Start(); err != nil {
		stdin.Close()
		stdout.Close()
	}
	return stdin, stdout, err
}

// program looks for the command on the PATH of mcp.env, as a shell would. Any
// other search is left to os/exec.
func (c *command) program() string {
	name := c.argv[0]
	if filepath.Base(name) == name {
		for _, dir := range filepath.SplitList(c.env["PATH"]) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return name
}

func (c *command) cannotStart(err error) *failure {
	// The outer error quotes the program, which may be a whole command line.
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	f := &failure{cause: fmt.Errorf("it cannot be started: %w", err), reach: notRun}
	f.hint = "install it, or give its full path in mcp.command; a desktop client starts Patchbay with a short PATH"
	if len(c.argv) == 1 && strings.Contains(c.argv[0], " ") {
		f.hint = "write mcp.command as a list with one argument in each item, such as [npx, -y, some-server]"
	}
	return f
}
