package main

import (
	"context"
	"fmt"
	"os"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// useHost adds an action that asks a model, and background work. Each start of that
// work is stored under the label, and it runs whoami for the action worker.
func useHost(app *sdk.App, name, label string) {
	sdk.Handle(app, sdk.Action{ID: "ask", Summary: "Put a question to a model", ReadOnly: true},
		func(ctx context.Context, call *sdk.Call, in sdk.Prompt) (sdk.JSON, error) {
			return call.Host.Ask(ctx, in)
		})

	hosts := make(chan sdk.Host)
	sdk.Handle(app, sdk.Action{ID: "worker", Summary: "Show whom the background work acts as", ReadOnly: true},
		func(ctx context.Context, _ *sdk.Call, _ none) (*sdk.Result, error) {
			select {
			case host := <-hosts:
				return host.Run(ctx, name, "whoami", nil)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
	app.AddWork(func(ctx context.Context, host sdk.Host) {
		starts, err := host.Put(ctx, sdk.Item{Key: label})
		fmt.Fprintf(os.Stderr, "work %s has start %d in process %d: %v\n", label, starts, os.Getpid(), err)
		for ctx.Err() == nil {
			select {
			case hosts <- host:
			case <-ctx.Done():
			}
		}
	})
}
