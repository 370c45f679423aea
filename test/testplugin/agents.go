package main

import (
	"context"
	"time"

	"github.com/patchbay-gateway/patchbay/sdk"
)

type runInput struct {
	ID     string `json:"id"`
	WaitMS int    `json:"wait_ms,omitzero"`
}

func handleAgents(app *sdk.App) {
	sdk.Handle(app, sdk.Action{ID: "agents", Summary: "List the published agents", ReadOnly: true},
		func(ctx context.Context, call *sdk.Call, _ none) ([]sdk.Runnable, error) {
			return call.Host.Agents(ctx)
		})
	sdk.Handle(app, sdk.Action{ID: "start_agent", Summary: "Start a published agent"},
		func(ctx context.Context, call *sdk.Call, in sdk.Start) (string, error) {
			return call.Host.StartAgent(ctx, in)
		})
	sdk.Handle(app, sdk.Action{ID: "agent_run", Summary: "Read an agent's run", ReadOnly: true},
		func(ctx context.Context, call *sdk.Call, in runInput) (*sdk.Run, error) {
			return call.Host.AgentRun(ctx, in.ID, time.Duration(in.WaitMS)*time.Millisecond)
		})
}
