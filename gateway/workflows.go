package gateway

import (
	"context"
	"net/http"
)

// workflows are their definitions and their runs.
type workflows struct{}

func (g *Gateway) openWorkflows(context.Context) error { return nil }

func (g *Gateway) controlWorkflows(*http.ServeMux) {}
