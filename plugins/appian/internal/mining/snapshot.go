package mining

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/analysis"
	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/tool"
	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	maxLoading       = 2
	manyEvents       = 100_000
	loadTimeout      = 30 * time.Minute
	defaultSyncEvery = time.Hour
	// lookEvery is how often the sources are looked at when nobody asks for them.
	lookEvery = 5 * time.Second
	// firstRetry follows a failed load, and doubles up to the process's interval.
	firstRetry = 10 * time.Second
	// patience is how long a call waits for newer data than there is.
	patience = 10 * time.Second
	// Nothing tells when a workflow has run, so a call reads the runs again if the
	// snapshot is older than a second and than rest times what it took to read.
	rest = 20
)

// A snapshot is the data of one load.
type snapshot struct {
	model    *analysis.Model
	syncedAt time.Time
	// notes are for admins, as they may quote cases that the filters left out.
	notes []string
}

// A state says how far a process's data is from its source.
type state struct {
	// data is the last good snapshot, or nil.
	data *snapshot
	// loading is closed when the current load ends, and is nil if there is none.
	loading chan struct{}

	// The rest is about the last load that ended. Read is what the sources were when it began.
	read     []version
	tried    time.Time
	took     time.Duration
	failure  error
	failures int
}

// A version tells apart the contents of a dataset. It is zero if that cannot be read.
type version struct {
	file    fs.FileInfo
	records int64
}

func (v version) same(o version) bool {
	if v.file == nil || o.file == nil {
		return v == o
	}
	return os.SameFile(v.file, o.file) && v.file.Size() == o.file.Size() && v.file.ModTime().Equal(o.file.ModTime())
}

// versions looks at the sources. A load reports why one cannot be read.
func (m *Processes) versions(ctx context.Context, store sdk.Store, p *process) (versions []version) {
	for _, d := range p.datasets() {
		var v version
		if d.File != "" {
			v.file, _ = os.Stat(m.path(d.File))
		} else {
			v.records, _, _ = m.records.Read(ctx, store, d.RecordType)
		}
		versions = append(versions, v)
	}
	return versions
}

func (p *process) interval() time.Duration { return cmp.Or(p.SyncEvery, defaultSyncEvery) }

func (p *process) live() bool { return p.Events.Workflow != "" && p.SyncEvery == 0 }

// changed reports whether the sources differ from what was last read. The caller holds p.mu.
func (p *process) changed(versions []version) bool {
	return p.tried.IsZero() || !slices.EqualFunc(versions, p.read, version.same)
}

// due reports whether the schedule calls for a load. The caller holds p.mu.
func (p *process) due() bool {
	every := p.interval()
	if p.failure != nil {
		every = min(every, firstRetry<<min(p.failures-1, 20))
	}
	return time.Since(p.tried) >= every
}

// work keeps the snapshots fresh, and takes up the jobs that a restart cut off.
func (m *Processes) work(ctx context.Context, host sdk.Host) {
	m.begin.Do(func() { m.worker = host; close(m.started) })
	if len(m.all) == 0 {
		return
	}
	go m.resumeJobs(ctx)
	every := lookEvery
	for _, p := range m.all {
		every = min(every, p.interval())
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		for _, p := range m.all {
			// A record type's first sync may be long, and must not hold up the others.
			brief, cancel := context.WithTimeout(ctx, time.Second)
			versions := m.versions(brief, host, p)
			p.mu.Lock()
			if brief.Err() == nil && (p.changed(versions) || p.due()) {
				m.start(p, versions)
			}
			p.mu.Unlock()
			cancel()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// background returns the identity that outlasts calls.
func (m *Processes) background(ctx context.Context) (sdk.Host, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-m.started:
		return m.worker, nil
	case <-ctx.Done():
		return nil, sdk.Errorf(sdk.CodeUnavailable, "this is done in the background, which only a running gateway does").WithHint("start patchbay serve")
	}
}

// start begins a load, unless one is running. The caller holds p.mu.
func (m *Processes) start(p *process, versions []version) {
	if p.loading != nil {
		return
	}
	p.loading = make(chan struct{})
	go func() {
		m.loading <- struct{}{}
		began := time.Now()
		ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
		defer cancel()
		data, err := m.load(ctx, p)
		<-m.loading
		if err == nil && len(data.model.Activity) > manyEvents {
			// A load leaves several times its snapshot behind, and the plugin may be idle next.
			defer debug.FreeOSMemory()
		}
		if err != nil {
			slog.Warn("a business process could not be read", "business_process", p.name, "error", err)
		}

		p.mu.Lock()
		defer p.mu.Unlock()
		p.read, p.tried, p.took, p.failure = versions, time.Now(), time.Since(began), err
		p.failures++
		if err == nil {
			data.syncedAt = began.UTC().Truncate(time.Millisecond)
			p.data, p.failures = data, 0
		}
		close(p.loading)
		p.loading = nil
	}()
}

// current returns a process's state, having waited for the changes made before the
// call. Loading is nil in it unless it gave up waiting.
func (m *Processes) current(ctx context.Context, store sdk.Store, p *process) state {
	called := time.Now()
	var impatient <-chan time.Time
	// A load that is under way may have begun before the change, so a second may be needed.
	for loads := 0; ; loads++ {
		versions := m.versions(ctx, store, p)
		p.mu.Lock()
		owed := p.changed(versions) || p.live() && called.Sub(p.tried) > max(time.Second, rest*p.took)
		if owed = owed && loads < 2 && ctx.Err() == nil; owed {
			m.start(p, versions)
		}
		now := p.state
		p.mu.Unlock()
		if !owed {
			now.loading = nil
			return now
		}
		if now.data != nil && impatient == nil {
			impatient = time.After(patience)
		}
		select {
		case <-now.loading:
		case <-impatient:
			return now
		case <-ctx.Done():
			return now
		}
	}
}

// notice says what is wrong with the data, if anything. Only an admin learns the
// cause, which may quote what the process leaves out.
func (s state) notice(name string, admin bool) string {
	var text string
	switch {
	case s.data == nil && (s.loading != nil || s.failure == nil):
		return name + " is being read for the first time; try again shortly"
	case s.data == nil:
		text = name + " has no data, as it could not be read"
	case s.loading != nil:
		return fmt.Sprintf("%s is being read again; this is its data of %s", name, stamp(s.data.syncedAt))
	case s.failure != nil:
		text = fmt.Sprintf("%s has its data of %s, as the refresh of %s failed", name, stamp(s.data.syncedAt), stamp(s.tried))
	default:
		return ""
	}
	if admin {
		return text + ": " + s.failure.Error()
	}
	return text + "; an admin can see why"
}

// missing is the error of a process with no data.
func (s state) missing(name string, admin bool) error {
	code := tool.ExecutionFailed
	if s.loading != nil || s.failure == nil {
		code = tool.Timeout
	}
	return sdk.Errorf(code, "the business process %s", s.notice(name, admin))
}
