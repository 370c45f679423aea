package gateway

import (
	"context"
	"net/http"
)

// observers are the metrics and the traces.
type observers struct{}

func (g *Gateway) openTelemetry(context.Context) error { return nil }

func (g *Gateway) routeTelemetry(*http.ServeMux, Front) {}
