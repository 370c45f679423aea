package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/gateway/internal/packed"
	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// A Decision answers an [Approval].
type Decision struct {
	// StepID names the approval; empty means the first that waits. Whoever shows
	// an approval to a person should set it, since the run may move on meanwhile.
	StepID  string `json:"step_id,omitempty"`
	Approve bool   `json:"approve"`
	// Edits is an object that is laid over an approve node's $json, or over the
	// arguments of a held call.
	Edits  sdk.JSON `json:"edits,omitzero"`
	Reason string   `json:"reason,omitempty"`
}

// Decide approves or rejects. The first decision stands: repeating it changes
// nothing, and the opposite one is refused.
func (s *Service) Decide(ctx context.Context, caller access.Caller, id string, d Decision) error {
	if d.Edits != nil && (d.Edits.Kind() != '{' || !d.Edits.IsValid()) {
		return sdk.Invalid(sdk.Problem{Field: "edits", Message: "expected a JSON object"})
	}
	r, err := s.find(ctx, caller, id)
	if err != nil {
		return err
	}
	if child, step := r.forward(d.StepID); child != "" {
		d.StepID = step
		return s.Decide(ctx, caller, child, d)
	}
	// The gate is chosen before the transaction, so that of two decisions at once
	// the second cannot land on the gate that the first has led to.
	g, err := r.gateFor(d.StepID)
	if err != nil {
		return err
	}
	verdict := &Verdict{Approved: d.Approve, By: caller.User, At: now(), Reason: d.Reason}
	subject := fmt.Sprintf("reject step %s of run %s", g.StepID, id)
	if d.Approve {
		verdict.Edits, subject = d.Edits, fmt.Sprintf("approve step %s of run %s", g.StepID, id)
	}
	if len(verdict.Edits) > len("{}") {
		subject += ", with edits"
	}
	if d.Reason != "" {
		subject += ": " + d.Reason
	}
	return s.change(ctx, caller, r, "resume_workflow", subject, func(_ *store.Tx, r *record) error {
		g, err := r.gateFor(g.StepID) // it may have been withdrawn meanwhile
		if err != nil {
			return err
		}
		if err := r.mayDecide(caller, g, d.Approve); err != nil {
			err.Link, err.RunID = s.config.Link(id), id
			return err
		}
		r.expire()
		switch {
		case g.Verdict == nil && r.Status.Ended():
			return r.notWaiting()
		case g.Verdict == nil:
			r.decide(verdict, g)
		case g.Verdict.By == "":
			return conflict("the approval expired at %s", g.ExpiresAt.Format("2006-01-02 15:04:05 MST"))
		case g.Verdict.Approved && !d.Approve:
			return conflict("%s has already approved it", g.Verdict.By)
		case !g.Verdict.Approved && d.Approve:
			return conflict("%s has already rejected it", g.Verdict.By)
		case d.Approve && digest(overlay(nil, g.Verdict.Edits)) != digest(overlay(nil, d.Edits)):
			return conflict("%s has already approved it, with other edits", g.Verdict.By)
		}
		return nil
	})
}

// gateFor returns the gate that a decision is about. If none is named and none
// waits, the decision repeats the latest.
func (r *record) gateFor(stepID string) (*gate, error) {
	if stepID != "" {
		if g := r.gate(stepID); g != nil {
			return g, nil
		}
		err := sdk.Errorf(sdk.CodeNotFound, "the run has asked for no approval at the step %.100q", stepID)
		for _, g := range r.open() {
			err.Field, err.Suggestions = "step_id", append(err.Suggestions, g.StepID)
		}
		return nil, err
	}
	if open := r.open(); open != nil {
		return open[0], nil
	}
	if r.Gates == nil {
		return nil, r.notWaiting()
	}
	return r.Gates[len(r.Gates)-1], nil
}

func (r *record) notWaiting() error {
	return conflict("the run waits for no approval: its status is %s", r.Status)
}

// conflict refuses what the run's state does not allow.
func conflict(format string, args ...any) *sdk.Error {
	return sdk.Errorf(sdk.CodeInvalidArgument, format, args...).WithHint("get_workflow_run shows where the run stands")
}

func (r *record) mayDecide(caller access.Caller, g *gate, approve bool) *sdk.Error {
	const hint = "give the link to a person who may decide"
	switch {
	case !caller.Approve:
		return sdk.Errorf(sdk.CodePermissionDenied, "deciding needs the approve permission, which this caller lacks").WithHint(hint)
	case !g.asks(caller):
		return sdk.Errorf(sdk.CodePermissionDenied, "only %s may decide this", strings.Join(g.Approvers, ", ")).WithHint(hint)
	case approve && g.SeparateApprover && caller.User == r.Starter.User:
		return sdk.Errorf(sdk.CodePermissionDenied, "%s started the run, and someone else must approve it", caller.User).WithHint(hint)
	}
	return nil
}

// asks reports whether the caller is among the gate's approvers, as an admin always is.
func (g *gate) asks(caller access.Caller) bool {
	return caller.Admin || len(g.Approvers) == 0 || slices.ContainsFunc(g.Approvers, func(name string) bool {
		return name == caller.User || slices.Contains(caller.Groups, name)
	})
}

// decide records a verdict on gates. If a leg is under way, its end begins the next.
func (r *record) decide(verdict *Verdict, gates ...*gate) {
	for _, g := range gates {
		g.Verdict, g.Leg = verdict, r.Leg+1
	}
	if len(gates) > 0 && r.Status.Waiting() {
		r.resume()
	}
}

// expire rejects the approvals whose time is up.
func (r *record) expire() {
	due := slices.DeleteFunc(r.open(), func(g *gate) bool { return g.ExpiresAt.IsZero() || g.ExpiresAt.After(now()) })
	r.decide(&Verdict{At: now(), Reason: "the approval expired"}, due...)
}

// Cancel ends a run. No write is begun once it has returned; one in flight
// finishes and is recorded. The starter or an admin may cancel.
func (s *Service) Cancel(ctx context.Context, caller access.Caller, id string) error {
	r, err := s.find(ctx, caller, id)
	if err != nil {
		return err
	}
	err = s.change(ctx, caller, r, "cancel_run", "cancel run "+id, func(_ *store.Tx, r *record) error {
		switch {
		case !r.ownedBy(caller):
			return r.notOwned()
		case r.Status == Cancelled:
		case r.Status.Ended():
			return conflict("the run has already ended: its status is %s", r.Status)
		default:
			r.end(Cancelled)
			r.Error = nil
		}
		return nil
	})
	if err == nil {
		s.awaitLastWords(r, time.Now())
	}
	return err
}

// awaitLastWords lets a cancelled agent store what it had said, so that whoever hears
// of the end finds all of it. A write in flight, or another replica, is not waited for.
func (s *Service) awaitLastWords(r *record, cancelled time.Time) {
	const patience, interval = 3 * time.Second, 5 * time.Millisecond
	for r.Kind != "" && time.Since(cancelled) < patience && slices.Contains(s.engine.executing(), legID{r.ID, r.Leg}) {
		time.Sleep(interval)
	}
}

func (r *record) ownedBy(caller access.Caller) bool {
	return caller.Admin || caller.User == r.Starter.User
}

func (r *record) notOwned() error {
	return sdk.Errorf(sdk.CodePermissionDenied, "only %s, who started the run, or an admin may do this", r.Starter.User)
}

// Retry goes on with a failed run from the steps that failed. The starter or an
// admin may retry. A write with an unknown outcome needs [Service.Settle] instead.
func (s *Service) Retry(ctx context.Context, caller access.Caller, id string) error {
	r, err := s.find(ctx, caller, id)
	if err != nil {
		return err
	}
	return s.change(ctx, caller, r, "retry_run", "retry run "+id, func(tx *store.Tx, r *record) error {
		switch {
		case !r.ownedBy(caller):
			return r.notOwned()
		case r.Status != Failed:
			return conflict("only a failed run can be retried, and this one's status is %s", r.Status)
		case r.Kind == agent.Chat:
			return conflict("a chat's answer is not retried; send the message again")
		case r.Kind != "" && r.Parent != "":
			return conflict("the run %s called this one, and is the one to retry", r.Parent)
		case r.Error.Code == sdk.CodeOutcomeUnknown:
			return sdk.Errorf(sdk.CodeOutcomeUnknown, "the write of step %s may have arrived, so it is not repeated", r.FailedStep).
				WithHint(settleHint)
		}
		return r.reopen(ctx, tx, func(step *Step) bool {
			again := step.Status == Failed && !step.Handled && !step.unknown()
			// An approval lets a held call through once.
			if g := r.gate(step.ID); again && g != nil && !caller.Approve {
				g.Verdict, g.ExpiresAt = nil, now().Add(s.config.Settings().Workflows.HoldFor)
			}
			return again
		})
	})
}

const settleHint = "a person looks in the app, and reports what they find with: patchbay workflow settle"

// A Settlement is what a person found out about a write with an unknown outcome.
type Settlement struct {
	// Arrived says that the write took effect. Otherwise it is sent again.
	Arrived bool `json:"arrived"`
	// Output stands in for the lost reply. It is null by default.
	Output sdk.JSON `json:"output,omitzero"`
}

// Settle goes on with a run that failed as outcome_unknown. It takes the approve
// permission, since it can send a write twice.
func (s *Service) Settle(ctx context.Context, caller access.Caller, id string, found Settlement) error {
	if found.Output == nil {
		found.Output = sdk.JSON("null")
	} else if !found.Output.IsValid() {
		return sdk.Invalid(sdk.Problem{Field: "output", Message: "expected JSON"})
	}
	r, err := s.find(ctx, caller, id)
	if err != nil {
		return err
	}
	stepID, leg := r.FailedStep, r.Leg
	subject := fmt.Sprintf("settle step %s of run %s: arrived is %t", stepID, id, found.Arrived)
	return s.change(ctx, caller, r, "settle_run", subject, func(tx *store.Tx, r *record) error {
		switch {
		case !caller.Approve:
			return sdk.Errorf(sdk.CodePermissionDenied, "settling needs the approve permission, which this caller lacks")
		case r.Leg != leg || r.Status != Failed || r.Error.Code != sdk.CodeOutcomeUnknown:
			return conflict("the run has no write with an unknown outcome: its status is %s", r.Status)
		}
		return r.reopen(ctx, tx, func(step *Step) bool {
			if step.ID == stepID && found.Arrived {
				step.Status, step.Error, step.Output = Succeeded, nil, found.Output
				step.Verdict = &Verdict{Approved: true, By: caller.User, At: now(), Reason: "the write arrived"}
			}
			return step.ID == stepID && !found.Arrived
		})
	})
}

// reopen resumes a failed run. The steps for which again is true are forgotten,
// and so run again.
func (r *record) reopen(ctx context.Context, tx *store.Tx, again func(*Step) bool) error {
	steps, err := loadJournal(ctx, tx, r.ID)
	if err != nil {
		return err
	}
	var kept []*Step
	for _, step := range steps {
		if !again(step) {
			kept = append(kept, step)
		} else if err := forgetWrite(ctx, tx, r.ID, step.ID); err != nil {
			return err
		}
	}
	r.resume()
	r.Faults = 0
	_, err = tx.Exec(ctx, `UPDATE run_data SET journal = $1 WHERE run_id = $2`, packed.Bytes(kept), r.ID)
	return err
}

// change makes a person's change to a run, and audits it whether or not it is allowed.
func (s *Service) change(ctx context.Context, caller access.Caller, r *record, tool, subject string,
	change func(*store.Tx, *record) error,
) error {
	// The run's agent gives the policy. But a run must stay within reach when that
	// agent is read-only, or gone.
	through := agent.Agent{Name: r.Agent}
	if actor, err := s.config.Actor(caller, r.entrance(), agent.Bounds{}); err == nil {
		through.Policy = actor.Agent.Policy
	}
	return s.config.Invoker.Change(ctx, &access.Actor{Caller: caller, Agent: &through}, tool, subject, func(ctx context.Context) error {
		return s.update(ctx, r.ID, change)
	})
}
