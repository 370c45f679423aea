package gateway

import (
	"context"
	"net/http"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// objects are the agents, contexts and skills.
type objects struct{}

func (g *Gateway) openObjects(context.Context) error { return nil }

func (g *Gateway) controlObjects(*http.ServeMux) {}

// actor returns a caller as it works through the named agent.
func (g *Gateway) actor(caller access.Caller, name string) (*access.Actor, error) {
	if name != agent.DefaultName || !caller.MayUse(name) {
		return nil, sdk.Errorf(sdk.CodeNotFound, "there is no agent %.100q", name)
	}
	return &access.Actor{Caller: caller, Agent: &agent.Agent{Name: name}}, nil
}
