package workspace

import (
	"golang.org/x/net/http/httpguts"

	"github.com/patchbay-gateway/patchbay/gateway/internal/yamlfile"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// Auth is a credential that an app's service expects.
type Auth struct {
	// Type is bearer, basic or api_key.
	Type string `json:"type"`
	// Scheme names the spec's security scheme that this satisfies, where the
	// type does not settle it.
	Scheme string `json:"scheme"`

	Token string `json:"token"`

	Username string `json:"username"`
	Password string `json:"password"`

	// Name and In default to what the spec says.
	Name  string       `json:"name"`
	In    sdk.Location `json:"in"`
	Value string       `json:"value"`
}

func (a Auth) check(at yamlfile.Place) {
	switch sdk.CredentialType(a.Type) {
	case sdk.Bearer:
		at.Require("token", a.Token)
	case sdk.Basic:
		at.Require("username", a.Username+a.Password)
	case sdk.APIKey:
		at.Require("value", a.Value)
		if a.In != "" {
			yamlfile.OneOf(at.Key("in"), a.In, sdk.InHeader, sdk.InQuery, sdk.InCookie)
		}
	default:
		yamlfile.OneOf(at.Key("type"), sdk.CredentialType(a.Type), sdk.Bearer, sdk.Basic, sdk.APIKey)
	}
	if !httpguts.ValidHeaderFieldValue(a.Token + a.Value) {
		at.Faultf("the secret holds a line break or another control character")
	}
}
