package gateway

import (
	"context"
	"net/http"

	"github.com/patchbay-gateway/patchbay/gateway/internal/credential"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

func (g *Gateway) openCredentials(context.Context) error {
	g.credentials = &credential.Source{}
	return nil
}

func (g *Gateway) routeCredentials(*http.ServeMux, Front) {}

// inspectionCredentials are those with which [Inspect] describes apps.
func inspectionCredentials(context.Context, Config, *workspace.Workspace) (source *credential.Source, release func(), err error) {
	return &credential.Source{}, func() {}, nil
}
