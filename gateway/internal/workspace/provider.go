package workspace

import "github.com/patchbay-gateway/patchbay/gateway/internal/yamlfile"

// Provider is a service that runs language models.
type Provider struct{}

func (*Provider) check(yamlfile.Place) {}
