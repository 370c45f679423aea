// Package openapi is the plugin that serves a spec dropped into the workspace.
// The gateway starts one process of it for each such app.
package openapi

import (
	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi"
)

// New returns a connector for the spec that its app's settings name.
func New() sdk.Connector { return &openapi.Connector{} }
