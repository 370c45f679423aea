package workspace

import "github.com/patchbay-gateway/patchbay/gateway/internal/yamlfile"

// OIDC is the identity provider whose tokens stand for people.
type OIDC struct{}

func (*OIDC) check(yamlfile.Place) {}
