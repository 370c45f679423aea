package invoke

import (
	"context"
	"time"

	"github.com/patchbay-gateway/patchbay/gateway/internal/audit"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// An Observer is told of every call, for metrics and traces.
type Observer interface {
	// Begin returns the context in which the call runs. It may set the TraceID.
	Begin(ctx context.Context, record *audit.Record) context.Context
	// End is given that context. Unless the action was found, the record's app
	// and action are whatever the caller wrote.
	End(ctx context.Context, record *audit.Record, found bool)
}

// open starts the call's audit record, and returns the context in which it runs.
func (c *call) open(ctx context.Context) context.Context {
	c.record = audit.Record{
		ID: audit.NewID(), Time: time.Now(), User: c.actor.User, Agent: c.actor.Agent.Name, KeyID: c.actor.KeyID,
		Tool: c.Tool, App: c.App, Action: c.Action,
	}
	if c.parent != nil {
		c.record.Parent = c.parent.record.ID
	}
	if c.Observer != nil {
		ctx = c.Observer.Begin(ctx, &c.record)
	}
	return ctx
}

// note adds what the caller wrote to the record, once the secrets are known.
func (c *call) note() {
	c.record.UserInput, c.record.Reasoning = c.secrets.Text(c.Intent.UserInput), c.secrets.Text(c.Intent.Reasoning)
	c.record.Context = c.secrets.JSON(c.Intent.Context)
	if c.settings.Audit.Payloads {
		c.record.Arguments = c.secrets.JSON(c.Arguments)
	}
}

// begin commits a write's record before the write is sent, so that no crash can
// leave a change without one.
func (c *call) begin(ctx context.Context) error {
	c.note()
	if err := c.Audit.Begin(ctx, &c.record); err != nil {
		return sdk.Errorf(sdk.CodeUnavailable, "the write was not sent, because it cannot be recorded: %v", err)
	}
	return nil
}

// close completes the call's one audit record.
func (c *call) close(ctx context.Context, reply *Reply) {
	c.note()
	c.record.Outcome, c.record.Status, c.record.Duration = audit.OK, reply.Status, time.Since(c.record.Time)
	if reply.Err != nil {
		c.record.Outcome = string(reply.Err.Code)
	}
	if c.settings.Audit.Payloads {
		c.record.Result = reply.AppendJSON(nil)
	}
	if c.Observer != nil {
		c.Observer.End(ctx, &c.record, c.action != nil)
	}
	c.Audit.Finish(&c.record)
}
