package invoke

import (
	"context"
	"time"

	"github.com/patchbay-gateway/patchbay/gateway/internal/audit"
	"github.com/patchbay-gateway/patchbay/gateway/internal/credential"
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

// note adds what the caller wrote to the record, and returns the secrets that it
// kept out. They are those of all apps, unless the call is on the quick path: sent,
// and with no payloads to record.
func (c *call) note(ctx context.Context, sent bool) credential.Secrets {
	secrets := c.secrets
	if !sent || c.settings.Audit.Payloads {
		secrets = secrets.Join(c.Credentials.AllSecrets(ctx, c.actor.User))
	}
	if c.action == nil {
		c.record.App, c.record.Action = secrets.Text(c.record.App), secrets.Text(c.record.Action)
	}
	c.record.UserInput, c.record.Reasoning = secrets.Text(c.Intent.UserInput), secrets.Text(c.Intent.Reasoning)
	c.record.Context = secrets.JSON(c.Intent.Context)
	if c.settings.Audit.Payloads {
		c.record.Arguments = secrets.JSON(c.Arguments)
	}
	return secrets
}

// begin commits a write's record before the write is sent, so that no crash can
// leave a change without one.
func (c *call) begin(ctx context.Context) error {
	c.note(ctx, true)
	if err := c.Audit.Begin(ctx, &c.record); err != nil {
		return sdk.Errorf(sdk.CodeUnavailable, "the write was not sent, because it cannot be recorded: %v", err)
	}
	return nil
}

// close completes the call's one audit record.
func (c *call) close(ctx context.Context, reply *Reply) {
	secrets := c.note(ctx, reply.Status != 0)
	c.record.Outcome, c.record.Status, c.record.Duration = audit.OK, reply.Status, time.Since(c.record.Time)
	if reply.Err != nil {
		c.record.Outcome = string(reply.Err.Code)
	}
	if c.settings.Audit.Payloads {
		recorded := *reply
		if reply.Err != nil && reply.Err.Code == sdk.CodeAuthRequired {
			recorded.Err = new(*reply.Err)
			recorded.Err.Link = "" // whoever has it can connect as the user
		}
		c.record.Result = secrets.JSON(recorded.AppendJSON(nil))
	}
	if c.Observer != nil {
		c.Observer.End(ctx, &c.record, c.action != nil)
	}
	c.Audit.Finish(&c.record)
}
