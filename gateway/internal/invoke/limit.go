package invoke

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// maxWaiting is how many calls may wait for one app. More are refused at once.
const maxWaiting = 4096

// limiters holds the callers' allowances and the apps' gates. Each is made on
// first use, and again when its settings change.
type limiters struct {
	mu      sync.Mutex
	callers map[string]*rate.Limiter
	gates   map[string]*gate
}

// admit takes one call from a caller's allowance, which holds a minute's worth.
func (l *limiters) admit(caller access.Caller, perMinute int) error {
	if perMinute == 0 {
		return nil
	}
	l.mu.Lock()
	allowance := l.callers[caller.User]
	if allowance == nil || allowance.Burst() != perMinute {
		if l.callers == nil {
			l.callers = map[string]*rate.Limiter{}
		}
		allowance = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
		l.callers[caller.User] = allowance
	}
	l.mu.Unlock()

	if !allowance.Allow() {
		return sdk.Errorf(sdk.CodeRateLimited, "over the limit of %d calls a minute (limits.calls_per_minute)", perMinute).
			WithHint("try again in %s", max(time.Second, time.Minute/time.Duration(perMinute)).Round(time.Second))
	}
	return nil
}

// A gate bounds the calls that one app has in flight, and paces them.
type gate struct {
	turns     chan struct{}
	perMinute int
	pace      *rate.Limiter
	waiting   atomic.Int32
	leave     func()
}

func (l *limiters) gate(app *catalog.App) *gate {
	concurrency, perMinute := app.Settings.Concurrency, app.Settings.CallsPerMinute
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.gates[app.Name]
	if g == nil || cap(g.turns) != concurrency || g.perMinute != perMinute {
		g = &gate{turns: make(chan struct{}, concurrency), perMinute: perMinute}
		g.leave = func() { <-g.turns }
		if perMinute > 0 {
			// A second's worth at once, so that no minute has much over its share.
			g.pace = rate.NewLimiter(rate.Limit(perMinute)/60, max(1, perMinute/60))
		}
		if l.gates == nil {
			l.gates = map[string]*gate{}
		}
		l.gates[app.Name] = g
	}
	return g
}

// enter waits, for at most the app's timeout, until the app can take a call.
func (l *limiters) enter(ctx context.Context, app *catalog.App) (leave func(), err error) {
	g := l.gate(app)
	if g.pace == nil {
		select {
		case g.turns <- struct{}{}:
			return g.leave, nil
		default:
		}
	}
	busy := func(limit string, value int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return sdk.Errorf(sdk.CodeRateLimited, "%s is at its limit (apps.%s.%s: %d); nothing was sent", app.Name, app.Name, limit, value).
			WithHint("try again shortly")
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > maxWaiting {
		return nil, busy("concurrency", cap(g.turns))
	}

	wait, cancel := context.WithTimeout(ctx, app.Settings.Timeout)
	defer cancel()
	if g.pace != nil && g.pace.Wait(wait) != nil {
		return nil, busy("calls_per_minute", g.perMinute)
	}
	select {
	case g.turns <- struct{}{}:
		return g.leave, nil
	case <-wait.Done():
		return nil, busy("concurrency", cap(g.turns))
	}
}
