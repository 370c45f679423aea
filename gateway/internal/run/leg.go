package run

import (
	"context"
	"slices"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workflow"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// A leg is one stretch of a run. All that steers it is fixed when it becomes due,
// or else is the result of a DBOS step, so that a replay takes the same course.
type leg struct {
	*Service
	// ctx ends when the run is cancelled or the gateway closes.
	ctx    context.Context
	record *record
	plan   plan
	graph  *workflow.Graph
	// writes are the intents that were on record when this execution began.
	writes map[string]*intent
}

func (s *Service) executeLeg(ctx context.Context, workflowCtx dbos.Context, id legID) error {
	db := s.config.DB
	r, err := load(workflowCtx, db, id.Run)
	if err != nil || r.Status != Running || r.Leg != id.Leg {
		return err
	}
	l := &leg{Service: s, ctx: ctx, record: r}
	var journal []*Step
	err = db.QueryRow(workflowCtx, `SELECT plan, journal FROM run_data WHERE run_id = $1`, r.ID).Scan(packed{&l.plan}, packed{&journal})
	if err != nil {
		return err
	}
	if l.writes, err = loadIntents(workflowCtx, db, r.ID); err != nil {
		return err
	}
	if l.graph, err = l.plan.graph(); err != nil {
		return l.refuse(workflowCtx, err)
	}

	w := newWalk(l.graph, l.plan.Inputs, journal, r.knownGates())
	jobs := &durableJobs{workflow: workflowCtx, perform: func(j *job) *result { return l.perform(ctx, j) }, ended: make(chan ending)}
	defer jobs.drain()
	if err := w.run(ctx, jobs); err != nil {
		return err
	}
	if err := workflowCtx.Err(); err != nil {
		return err
	}
	if ctx.Err() == nil && w.stopper() == nil {
		l.previewGates(w)
	}
	return l.end(workflowCtx, w)
}

// refuse fails a run whose definition an earlier release accepted, and this one does not.
func (l *leg) refuse(ctx context.Context, cause error) error {
	return l.update(ctx, l.record.ID, func(_ *store.Tx, r *record) error {
		if r.Status == Running && r.Leg == l.record.Leg {
			r.end(Failed)
			r.Error = sdk.Errorf(sdk.CodeInvalidArgument, "this release no longer accepts the definition that the run started with: %v", cause).
				WithHint("correct the workflow and start a new run, minding the steps that this one has done; or retry it on the earlier release")
		}
		return nil
	})
}

// knownGates returns the gates as they were when the present leg became due.
func (r *record) knownGates() map[string]*gate {
	gates := make(map[string]*gate, len(r.Gates))
	for _, g := range r.Gates {
		known := *g
		if g.Leg > r.Leg {
			known.Verdict = nil
		}
		gates[g.StepID] = &known
	}
	return gates
}

// end folds a walk into its run, which then has ended, waits, or has its next leg due.
func (l *leg) end(ctx context.Context, w *walk) error {
	journal, output := pack(w.trace()), pack(w.result())
	var needsApp bool
	err := l.update(ctx, l.record.ID, func(tx *store.Tx, r *record) error {
		switch {
		case r.Leg != l.record.Leg || r.Status != Running && r.Status != Cancelled:
			return nil // another replica has ended this leg
		case r.Status == Running && l.ctx.Err() != nil:
			return l.ctx.Err()
		case r.Status == Running:
			r.conclude(w)
		}
		needsApp = r.NeedsApp != ""
		_, err := tx.Exec(ctx, `UPDATE run_data SET journal = $1, result = $2 WHERE run_id = $3`, journal, output, r.ID)
		return err
	})
	if needsApp {
		l.recheckCredentials() // it may have come since the step asked for it
	}
	return err
}

// conclude sets a run's state from the walk that has just ended.
func (r *record) conclude(w *walk) {
	r.Faults = 0
	if step := w.stopper(); step != nil {
		if r.end(step.Status); step.Status == Failed {
			r.FailedStep, r.Error = step.ID, step.Error
		} else {
			r.Reason = step.Verdict.Reason
		}
		return
	}
	waits := w.waiting()
	if len(waits) == 0 {
		r.end(Succeeded)
		return
	}
	// A question is withdrawn if its branch no longer needs the answer.
	r.Gates = slices.DeleteFunc(r.Gates, func(g *gate) bool {
		return g.Verdict == nil && !slices.ContainsFunc(waits, func(wait *result) bool { return wait.Step.ID == g.StepID })
	})
	r.Status = WaitingAuth
	var decided bool
	for _, wait := range waits {
		if wait.Gate == nil {
			r.NeedsApp, r.RefusedAt, r.Error = wait.NeedsApp, wait.RefusedAt, wait.Step.Error
			continue
		}
		r.Status = WaitingHuman
		if g := r.gate(wait.Step.ID); g == nil {
			r.Gates = append(r.Gates, wait.Gate)
		} else if g.Verdict != nil {
			decided = true
		} else {
			g.Requests = wait.Gate.Requests
		}
	}
	if decided {
		r.resume()
	}
}

// graph compiles the plan's definition. That of a held call is a single action,
// whose parameters are never read: the call is in the gate, where no text of it is
// taken for an expression.
func (p plan) graph() (*workflow.Graph, error) {
	if p.Definition != nil {
		return workflow.Compile(*p.Definition)
	}
	return workflow.Compile(workflow.Definition{ID: "held-call", Description: "A call that policy holds", Nodes: []workflow.NodeDefinition{
		{ID: heldStep, Type: string(workflow.Action), Parameters: encode(call{App: "app", Action: "action"})},
	}})
}
