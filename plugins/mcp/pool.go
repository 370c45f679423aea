package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-gateway/patchbay/sdk"
)

var errClosed = errors.New("the plugin is stopping")

// A pool holds one session for each set of credentials. A server may tie what a
// session can do to the credential that opened it, so none is ever shared.
type pool struct {
	connect func(*session) error
	limit   int
	// idleAfter is how long an unused session stays open; 0 is for ever.
	idleAfter time.Duration

	life context.Context
	stop context.CancelCauseFunc
	open sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	session *session
	// ready is closed when the handshake has ended, in err if it failed.
	ready chan struct{}
	err   error

	// The pool's mutex guards the rest.
	users    int
	lastUsed time.Time
	retired  bool
	idle     *time.Timer
}

func newPool(connect func(*session) error) *pool {
	life, stop := context.WithCancelCause(context.Background())
	return &pool{connect: connect, limit: maxSessions, life: life, stop: stop, entries: map[string]*entry{}}
}

func sessionKey(credentials []sdk.Credential) string {
	if len(credentials) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", credentials)
}

// use runs work on the credentials' session, opening one if need be. The
// handshake belongs to no one caller: it goes on after ctx ends, so a server
// that is slow to start is there for the next call.
func (p *pool) use(ctx context.Context, credentials []sdk.Credential, work func(*session) error) (err error) {
	e := p.acquire(credentials)
	if e == nil {
		return &failure{cause: errClosed, reach: notRun, hint: "try again"}
	}
	defer func() { p.release(e, err != nil && asFailure(err).expired) }()

	select {
	case <-e.ready:
	case <-ctx.Done():
		return &failure{
			cause: fmt.Errorf("it has not answered the handshake yet%s", e.session.output.quote()),
			reach: notRun, passing: true,
		}
	}
	if e.err != nil {
		return e.err
	}
	return work(e.session)
}

// acquire returns nil once the pool is closed.
func (p *pool) acquire(credentials []sdk.Credential) *entry {
	key := sessionKey(credentials)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil
	}
	e := p.entries[key]
	if e == nil || e.session.life.Err() != nil {
		if e == nil && len(p.entries) >= p.limit {
			p.retire(slices.MinFunc(slices.Collect(maps.Values(p.entries)), func(a, b *entry) int {
				return a.lastUsed.Compare(b.lastUsed)
			}))
		}
		e = &entry{session: newSession(p.life, key, credentials), ready: make(chan struct{})}
		if p.idleAfter > 0 {
			e.idle = time.AfterFunc(p.idleAfter, func() { p.retireIfIdle(e) })
		}
		p.entries[key] = e
		p.open.Go(func() { p.keep(e) })
	}
	e.users++
	e.lastUsed = time.Now()
	return e
}

// keep opens a session, and clears it away when it ends.
func (p *pool) keep(e *entry) {
	s := e.session
	if e.err = p.connect(s); e.err != nil {
		s.end(e.err)
	}
	close(e.ready)

	<-s.life.Done()
	p.mu.Lock()
	p.retire(e)
	p.mu.Unlock()
	if e.err == nil {
		s.transport.Close()
	}
}

func (p *pool) release(e *entry, expired bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.users--
	if expired || e.retired {
		p.retire(e)
	} else if e.idle != nil {
		e.idle.Reset(p.idleAfter)
	}
}

func (p *pool) retireIfIdle(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.users == 0 {
		p.retire(e)
	}
}

// retire gives a session no more calls, and ends it after those that it has.
func (p *pool) retire(e *entry) {
	e.retired = true
	if p.entries[e.session.key] == e {
		delete(p.entries, e.session.key)
	}
	if e.idle != nil {
		e.idle.Stop()
	}
	if e.users == 0 {
		e.session.end(nil)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.stop(errClosed)
	p.mu.Unlock()
	p.open.Wait()
}
