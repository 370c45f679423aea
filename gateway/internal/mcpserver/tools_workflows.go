package mcpserver

import (
	"context"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/run"
	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/lenient"
)

const (
	// runWait is how long a tool waits for a run before it answers "running". It is
	// well within the minute after which clients give up.
	runWait = 25 * time.Second
	// maxWaitSeconds bounds what a caller may ask for instead.
	maxWaitSeconds = 300
)

// WorkflowServices are what the workflow tools call.
type WorkflowServices struct {
	DefinitionServices
	Runs *run.Service
}

func (s *Server) workflowTools() []*tool {
	acts := traits{agentOnly: true, reachesApps: true, writesApps: true}
	return slices.Concat(s.definitionTools(), []*tool{
		define("run_workflow",
			"Run a workflow. Answers {run_id, status, result}. If the status is running, follow it with get_workflow_run. "+
				"If it is waiting_human or waiting_auth, give the link to a person.",
			acts, nil, s.runWorkflow),
		define("resume_workflow",
			"Approve or reject a run that is waiting_human, and go on with it. This needs the approve permission; "+
				"without it, give the approval's link to a person.",
			acts, func(schema *jsonschema.Schema) { schema.Properties["decision"] = enum(approve, reject) }, s.resumeWorkflow),
		define("get_workflow_run",
			"Get the status and result of a workflow run, or of a call that was held for approval.",
			traits{}, nil, s.getWorkflowRun),
	})
}

func (s *Server) workflowResources() []resource { return s.definitionResources() }

type traceOption struct {
	Steps bool `json:"include_data,omitempty" jsonschema:"Add each step's input, output and time"`
}

type runWorkflowArguments struct {
	ID     string `json:"workflow_id"`
	Inputs object `json:"inputs,omitzero" jsonschema:"Laid over the workflow's default inputs"`
	traceOption
	DryRun bool `json:"dry_run,omitempty" jsonschema:"Walk the graph with sample data, and send nothing"`
	Wait   *int `json:"wait_seconds,omitempty" jsonschema:"How long to wait for the end; 25 by default"`
}

func (s *Server) runWorkflow(ctx context.Context, c *toolCall, in runWorkflowArguments) (*answer, error) {
	saved, err := s.Definitions.Get(c.actor, in.ID)
	if err != nil {
		return nil, err
	}
	definition := saved.Value
	if in.DryRun {
		r, err := s.Runs.DryRun(ctx, c.actor, definition, in.Inputs.value(), in.Steps)
		if err != nil {
			return nil, err
		}
		return s.sayRun(ctx, c, r)
	}
	id, err := s.Runs.Start(ctx, c.actor, definition, in.Inputs.value())
	if err != nil {
		return nil, err
	}
	view := run.View{Wait: runWait, Steps: in.Steps}
	if in.Wait != nil {
		view.Wait = seconds(*in.Wait)
	}
	return s.awaitRun(ctx, c, id, view)
}

func seconds(n int) time.Duration { return time.Duration(min(max(n, 0), maxWaitSeconds)) * time.Second }

// The decisions.
const (
	approve = "approve"
	reject  = "reject"
)

type resumeArguments struct {
	ID       string `json:"run_id"`
	Decision string `json:"decision"`
	Edits    object `json:"edits,omitzero" jsonschema:"Fields to change before going on"`
	Reason   string `json:"reason,omitempty"`
	StepID   string `json:"step_id,omitempty" jsonschema:"The approval's; by default, the first that waits"`
	traceOption
}

func (s *Server) resumeWorkflow(ctx context.Context, c *toolCall, in resumeArguments) (*answer, error) {
	if in.Decision != approve && in.Decision != reject {
		return nil, sdk.Invalid(sdk.Problem{Field: "decision", Message: `expected "approve" or "reject"`})
	}
	decider := c.runCaller()
	decision := run.Decision{StepID: in.StepID, Approve: in.Decision == approve, Edits: in.Edits.value(), Reason: in.Reason}
	if !decider.Approve && slices.Contains(s.Settings().Workflows.Elicit, c.actor.Agent.Name) && canElicit(ctx) {
		// The user's answer counts only for a run that the caller can see without it.
		r, err := s.Runs.Get(ctx, decider, in.ID, run.View{})
		if err != nil {
			return nil, err
		}
		if c.reply == nil {
			if question := askUser(r, decision); question != nil {
				return &answer{question: question}, nil
			}
		} else if choice := c.reply.choice(); choice != "" {
			decider.Approve, decision.StepID, decision.Approve = true, c.reply.stepID, choice == approve
		}
	}
	if err := s.Runs.Decide(ctx, decider, in.ID, decision); err != nil {
		return nil, err
	}
	return s.awaitRun(ctx, c, in.ID, run.View{Wait: runWait, Steps: in.Steps})
}

type getRunArguments struct {
	ID   string `json:"run_id"`
	Wait int    `json:"wait_seconds,omitempty" jsonschema:"How long to wait for it to end, or to come to a new wait for a person"`
	traceOption
}

func (s *Server) getWorkflowRun(ctx context.Context, c *toolCall, in getRunArguments) (*answer, error) {
	return s.awaitRun(ctx, c, in.ID, run.View{Wait: seconds(in.Wait), PastWait: true, Steps: in.Steps})
}

// runCaller is the caller as runs know it. A model sees only the runs of the
// agent that it works through, since its user's other agents may have other apps.
func (c *toolCall) runCaller() access.Caller {
	caller := c.actor.Caller
	if !caller.Approve {
		caller.Agents = []string{c.actor.Agent.Name}
	}
	return caller
}

func (s *Server) awaitRun(ctx context.Context, c *toolCall, id string, view run.View) (*answer, error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	r, err := s.Runs.Get(waiting, c.runCaller(), id, view)
	if err != nil {
		return nil, err
	}
	return s.sayRun(ctx, c, r)
}

// sayRun answers with a run. Its large parts are stored and previewed, as an
// action's result is.
func (s *Server) sayRun(ctx context.Context, c *toolCall, r *run.Run) (*answer, error) {
	fit := func(part any) sdk.JSON { return s.Invoker.Fit(ctx, c.actor, mustEncode(part)) }
	shown := struct {
		*run.Run
		Approval      sdk.JSON `json:"approval,omitzero"`
		MoreApprovals sdk.JSON `json:"more_approvals,omitzero"`
		Steps         sdk.JSON `json:"steps,omitzero"`
	}{Run: r}
	if r.Result != nil {
		r.Result = s.Invoker.Fit(ctx, c.actor, r.Result)
	}
	if r.Approval != nil {
		shown.Approval = fit(r.Approval)
	}
	if r.MoreApprovals != nil {
		shown.MoreApprovals = fit(r.MoreApprovals)
	}
	if r.Steps != nil {
		shown.Steps = fit(r.Steps)
	}
	text, err := lenient.Marshal(shown)
	return &answer{text: text, failed: r.Status == run.Failed}, err
}
