package workspace

import "github.com/patchbay-gateway/patchbay/gateway/internal/yamlfile"

// Telemetry says where metrics and traces go.
type Telemetry struct{}

func (*Telemetry) check(yamlfile.Place) {}
