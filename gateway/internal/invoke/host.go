package invoke

import (
	"context"

	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// maxDepth bounds a chain of plugins that call actions.
const maxDepth = 8

// host serves a call's callbacks, as that call's actor.
type host call

type fullHost struct {
	*host
	pending
}

type pending struct{ sdk.Host }

func (h *host) Run(ctx context.Context, app, action string, arguments sdk.JSON) (*sdk.Result, error) {
	depth := 0
	for c := (*call)(h); c != nil; c = c.parent {
		depth++
	}
	if depth >= maxDepth {
		return nil, sdk.Errorf(sdk.CodeTooLarge, "actions may call each other at most %d deep", maxDepth)
	}
	reply := h.Invoker.Run(ctx, h.actor, Request{
		Tool: "plugin", App: app, Action: action, Arguments: arguments, Intent: h.Intent, Shape: Shape{Whole: true},
		// What was let through as a read must not change anything by proxy.
		ReadOnly: h.action.ReadOnly, parent: (*call)(h),
	})
	if reply.Status == 0 {
		return nil, reply.Err
	}
	return &sdk.Result{Status: reply.Status, Body: reply.Content, Headers: reply.Headers, Media: reply.Media}, nil
}

func (h *host) Rank(ctx context.Context, query string, texts []string, limit int) ([]sdk.Match, error) {
	return h.Search.Rank(ctx, query, texts, limit)
}

func (h *host) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	return h.Search.Embed(ctx, texts)
}

// isIn reports whether the call, or one that led to it, is to the app.
func (c *call) isIn(app *catalog.App) bool {
	return c != nil && (c.action.App.Name == app.Name || c.parent.isIn(app))
}
