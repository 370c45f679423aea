// Package mining serves business processes: it keeps a snapshot of each one's
// events, decides who may see it, and offers package analysis as tools.
package mining

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/analysis"
	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/eventlog"
	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/tool"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// Records are the record types, with no security applied.
type Records interface {
	// Find returns a type's own name, and whether anybody is kept from any of it.
	Find(name string) (exact string, secured bool, err error)
	// Read returns a type's rows, and a version that changes with them. It is cheap
	// until the scan is called.
	Read(ctx context.Context, store sdk.Store, name string) (version int64, rows eventlog.Scan, err error)
	// Notice says why a type's data is old, if it is.
	Notice(name string, admin bool) string
}

// Processes are a workspace's business processes.
type Processes struct {
	env     tool.Env
	records Records
	// all are in the order of their names.
	all []*process

	// worker is the background identity, which exists once started is closed.
	worker  sdk.Host
	started chan struct{}
	begin   sync.Once
	// loading and searching bound the loads and the searches for insights that run at once.
	loading, searching chan struct{}
	jobs               jobs
}

// A process is a definition and the state of its data.
type process struct {
	Definition
	name string
	// recordTypes are those that it reads, by their own names.
	recordTypes []string

	mu sync.Mutex
	state
}

// New checks the definitions. It reads no data.
func New(definitions map[string]Definition, env tool.Env, records Records) (*Processes, error) {
	m := &Processes{
		env: env, records: records, started: make(chan struct{}), loading: make(chan struct{}, maxLoading), searching: make(chan struct{}, maxSearching),
		jobs: jobs{since: time.Now(), own: map[string]*ownJob{}},
	}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		p := &process{Definition: definitions[name], name: name}
		for _, fault := range p.check(records) {
			faults = append(faults, fmt.Errorf("business_processes.%s.%w", name, fault))
		}
		secured := p.Events.Workflow != ""
		for _, d := range p.datasets() {
			if d.RecordType != "" {
				exact, hides, _ := records.Find(d.RecordType)
				p.recordTypes, secured = append(p.recordTypes, exact), secured || hides
			}
		}
		if secured && p.Viewers == nil {
			p.Viewers = []string{}
		}
		m.all = append(m.all, p)
	}
	return m, errors.Join(faults...)
}

// visible returns the processes that a caller may see, through the agent that they use.
func (m *Processes) visible(caller sdk.Caller) (visible []*process, _ error) {
	settings, err := tool.SettingsOf(caller)
	if err != nil {
		return nil, err
	}
	reached := map[string]bool{}
	for _, name := range settings.RecordTypes {
		exact, _, _ := m.records.Find(name)
		reached[exact] = true
	}
	for _, p := range m.all {
		beyond := settings.RecordTypes != nil && slices.ContainsFunc(p.recordTypes, func(name string) bool { return !reached[name] })
		if tool.Visible(p.Viewers, caller) && !beyond {
			visible = append(visible, p)
		}
	}
	return visible, nil
}

func (m *Processes) find(caller sdk.Caller, id string) (*process, error) {
	visible, err := m.visible(caller)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(visible))
	for i, p := range visible {
		if names[i] = p.name; p.name == id {
			return p, nil
		}
	}
	return nil, tool.Unknown(tool.NotFound, "businessProcessId", "business process", id, names)
}

// A Summary names a process, a view or a KPI. Its id is its name.
type Summary struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (p *process) summary() Summary { return Summary{p.name, p.name, p.Description} }

// List returns the processes that a caller may see, in the order of their names.
func (m *Processes) List(caller sdk.Caller) ([]Summary, error) {
	visible, err := m.visible(caller)
	summaries := make([]Summary, len(visible))
	for i, p := range visible {
		summaries[i] = p.summary()
	}
	return summaries, err
}

// A Scope says which cases a question is about.
type Scope struct {
	BusinessProcessID string            `json:"businessProcessId"`
	ViewID            string            `json:"viewId,omitzero" jsonschema:"A saved view, whose filters come first"`
	Filters           []analysis.Filter `json:"filters,omitzero" jsonschema:"A case must pass all of them; see appian_get_filter_reference"`
}

// Scoped are the cases in a scope, from one snapshot. The notes include why the data may be old.
type Scoped struct {
	*analysis.Selection
	Process  Summary
	SyncedAt time.Time

	process *process
	// remarks are the snapshot's notes for admins.
	remarks []string
}

// Select returns the cases in a scope, if the caller may see them.
func (m *Processes) Select(ctx context.Context, call *sdk.Call, scope Scope) (*Scoped, error) {
	p, err := m.find(call.Caller, scope.BusinessProcessID)
	if err != nil {
		return nil, err
	}
	return m.selectIn(ctx, call.Host, p, call.Caller.Admin, scope)
}

func (m *Processes) selectIn(ctx context.Context, store sdk.Store, p *process, admin bool, scope Scope) (*Scoped, error) {
	view, ok := p.Views[scope.ViewID]
	if !ok && scope.ViewID != "" {
		return nil, tool.Unknown(tool.NotFound, "viewId", "view", scope.ViewID, slices.Sorted(maps.Keys(p.Views)))
	}
	now := m.current(ctx, store, p)
	if now.data == nil {
		return nil, now.missing(p.name, admin)
	}
	selection := now.data.model.All()
	notices := []string{now.notice(p.name, admin)}
	for _, name := range p.recordTypes {
		notices = append(notices, m.records.Notice(name, admin))
	}
	selection.Notes = append(selection.Notes, nonEmpty(notices...)...)
	selection, err := selection.WhereSaved("views."+scope.ViewID+".filters", view.Filters)
	if err == nil {
		selection, err = selection.Where("filters", scope.Filters)
	}
	if err != nil {
		return nil, err
	}
	return &Scoped{selection, p.summary(), now.data.syncedAt, p, now.data.notes}, nil
}

// A SavedView is a view of a process.
type SavedView struct {
	Summary
	Filters []analysis.Filter `json:"filters"`
}

// Views lists the process's views, in the order of their names.
func (s *Scoped) Views() []SavedView {
	views := []SavedView{}
	for _, name := range slices.Sorted(maps.Keys(s.process.Views)) {
		view := s.process.Views[name]
		views = append(views, SavedView{Summary{name, name, view.Description}, view.Filters})
	}
	return views
}

// A Reading is a built-in or saved KPI, and its value.
type Reading struct {
	Summary
	Definition analysis.SavedKPI `json:"definition"`
	analysis.Reading
	// Error says why there is no value.
	Error string `json:"error,omitzero"`
}

func (s *Scoped) kpis() map[string]analysis.SavedKPI {
	kpis := s.BuiltIn()
	maps.Copy(kpis, s.process.KPIs)
	return kpis
}

// Readings computes the process's KPIs over the cases, in the order of their names.
func (s *Scoped) Readings() (readings []Reading) {
	kpis := s.kpis()
	for _, name := range slices.Sorted(maps.Keys(kpis)) {
		kpi := kpis[name]
		r := Reading{Summary: Summary{name, name, cmp.Or(kpi.Description, kpi.String())}, Definition: kpi}
		r.Definition.Description = ""
		var err error
		if r.Reading, err = s.Read(kpi); err != nil {
			r.Error = strings.TrimPrefix(err.Error(), "kpi.")
		}
		readings = append(readings, r)
	}
	return readings
}

// A KPIChoice defines a KPI or names one. It defaults to the mean case duration.
type KPIChoice struct {
	KPI   *analysis.KPI `json:"kpi,omitzero" jsonschema:"By default the mean case duration"`
	KPIID string        `json:"kpiId,omitzero" jsonschema:"One of the process's KPIs, in place of kpi"`
}

// Choose returns the KPI that a call asks for.
func (s *Scoped) Choose(choice KPIChoice) (analysis.SavedKPI, error) {
	switch {
	case choice.KPI != nil && choice.KPIID != "":
		return analysis.SavedKPI{}, tool.Invalid("kpiId", "give kpi or kpiId, not both")
	case choice.KPIID == "":
		kpi := analysis.SavedKPI{KPI: *cmp.Or(choice.KPI, &analysis.KPI{Type: "DURATION"})}
		return kpi, kpi.Check("kpi")
	}
	kpis := s.kpis()
	kpi, ok := kpis[choice.KPIID]
	if !ok {
		return kpi, tool.Unknown(tool.NotFound, "kpiId", "KPI", choice.KPIID, slices.Sorted(maps.Keys(kpis)))
	}
	return kpi, nil
}

// maxSearching is how many searches for insights run at once.
const maxSearching = 2

// Insights searches for root causes, once it is this search's turn.
func (m *Processes) Insights(ctx context.Context, s *Scoped, kpi analysis.SavedKPI, options analysis.InsightOptions) (*analysis.Findings, error) {
	return m.search(ctx, s, kpi, options, func() error { return nil })
}

func (m *Processes) search(ctx context.Context, s *Scoped, kpi analysis.SavedKPI, options analysis.InsightOptions, begin func() error) (*analysis.Findings, error) {
	select {
	case m.searching <- struct{}{}:
		defer func() { <-m.searching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := begin(); err != nil {
		return nil, err
	}
	return s.Insights(ctx, kpi, options)
}
