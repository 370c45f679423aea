package gateway

import (
	"context"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// openWork keeps the plugins that have background work at it. It comes last, since
// their callbacks reach every other part.
func (g *Gateway) openWork(ctx context.Context) error {
	working := map[catalog.Plugin]bool{}
	g.catalog.Watch(func(snapshot *catalog.Snapshot) {
		present := map[catalog.Plugin]bool{}
		for _, app := range snapshot.Apps {
			if !app.About.Works {
				continue
			}
			if present[app.Plugin] = true; !working[app.Plugin] {
				go app.Plugin.Work(ctx, g.worker(app.Name))
			}
		}
		working = present
	})
	return nil
}

// worker returns the host that acts as an app's run_as identity.
func (g *Gateway) worker(app string) sdk.Host {
	return g.invoker.Worker(app, func() (*access.Actor, error) {
		as := g.workspace.Load().Apps[app].RunAs
		if as.Agent == "" {
			as.Agent = agent.DefaultName
		}
		return g.actor(access.Caller{User: access.Owner, Groups: as.Groups}, as.Agent)
	})
}
