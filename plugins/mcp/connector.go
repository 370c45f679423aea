// Package mcp serves another MCP server as an app: each of its tools is an
// action.
//
// mcp-go's client negotiates the protocol version. After that, requests go
// straight to its transport as raw JSON, because its typed results round large
// numbers and drop the fields that they do not know.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	defaultRetries = 2
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 2 * time.Second

	maxSessions = 256
	// pollEvery is below idleAfter, so the session that is watched stays open.
	pollEvery = 5 * time.Minute
	idleAfter = 10 * time.Minute
)

// A Connector is an [sdk.Connector] for the server in [sdk.Config.Upstream].
type Connector struct {
	app        string
	replyLimit int64
	retries    int
	// secrets are those in the settings; a call's credentials add to them.
	secrets secrets

	server   server
	sessions *pool
	watch    *watch
}

// A server is a command or a URL.
type server interface {
	// connect gives s its transport, and completes the handshake.
	connect(s *session) error
	// String names the server in errors, without any secret.
	String() string
}

// New returns a connector that is yet to be configured.
func New() *Connector {
	c := &Connector{watch: newWatch()}
	c.sessions = newPool(c.connect)
	return c
}

// Configure checks the settings. The server is not contacted until it is
// needed, so one that is down does not stop the plugin.
func (c *Connector) Configure(_ context.Context, config sdk.Config) (err error) {
	c.app = config.App
	c.replyLimit = cmp.Or(config.ReplyLimit, transport.DefaultMaxMessageBytes)
	c.retries = defaultRetries
	if n := config.Upstream.Retries; n != nil {
		c.retries = *n
	}
	switch settings := config.Upstream.MCP; {
	case settings == nil || len(settings.Command) == 0 && settings.URL == "":
		return errors.New("mcp needs a command, such as [npx, -y, some-server], or a url, such as https://mcp.example.com/mcp")
	case len(settings.Command) > 0 && settings.URL != "":
		return errors.New("mcp has both a command and a url; keep one of them")
	case settings.URL != "":
		c.server, err = newRemote(config, c.replyLimit)
		c.sessions.idleAfter = idleAfter
	default:
		c.server, err = newCommand(config, c.replyLimit)
	}
	c.secrets = secretsIn(config.Upstream)
	return err
}

// Close ends every session, and with it the server's process.
func (c *Connector) Close() error {
	c.sessions.close()
	return nil
}

func (c *Connector) connect(s *session) error {
	s.stale = func() { c.watch.suspect(s.key) }
	if err := c.server.connect(s); err != nil {
		return err
	}
	go s.subscribe()
	s.stale()
	return nil
}

// run does work on the session of the given credentials. It tries again after a
// failure that may pass, if the work is a read or provably never began. Its
// error is an [*sdk.Error] free of secrets.
func (c *Connector) run(ctx context.Context, credentials []sdk.Credential, readOnly bool, work func(*session) error) error {
	retries, renewed := c.retries, false
	for backoff := firstBackoff; ; {
		err := c.sessions.use(ctx, credentials, work)
		if err == nil {
			return nil
		}
		f := asFailure(err)
		safe := readOnly || f.reach == notRun
		if safe && f.expired && !renewed {
			renewed = true
			continue
		}
		if !safe || !f.passing || retries <= 0 || !pause(ctx, backoff) {
			return c.secrets.with(credentials).hideIn(c.explain(f, readOnly))
		}
		retries--
		backoff = min(4*backoff, longestBackoff)
	}
}

// pause waits for d, and reports whether ctx outlived the wait.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
