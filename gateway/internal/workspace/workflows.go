package workspace

import "github.com/patchbay-gateway/patchbay/gateway/internal/yamlfile"

// Workflows are the settings of runs and approvals.
type Workflows struct{}

func (*Workflows) check(yamlfile.Place) {}
