// Package credential is the one place from which upstream secrets come, and
// keeps them out of everything that goes back to a caller.
package credential

import (
	"context"

	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// A Source supplies the credentials for calls.
type Source struct{}

// For returns the credentials with which a user calls an app. The user is empty
// when the gateway calls on its own account, to list the app's actions.
func (s *Source) For(_ context.Context, app *workspace.App, _ string) ([]sdk.Credential, error) {
	credentials := Forms(app)
	for i, auth := range app.Auth {
		switch credentials[i].Type {
		case sdk.Bearer:
			credentials[i].Secret = auth.Token
		case sdk.Basic:
			credentials[i].Name, credentials[i].Secret = auth.Username, auth.Password
		case sdk.APIKey:
			credentials[i].Secret = auth.Value
		}
	}
	return credentials, nil
}

// Forms returns an app's credentials without their secrets.
func Forms(app *workspace.App) []sdk.Credential {
	forms := make([]sdk.Credential, len(app.Auth))
	for i, auth := range app.Auth {
		forms[i] = sdk.Credential{Type: sdk.CredentialType(auth.Type), Scheme: auth.Scheme, Name: auth.Name, In: auth.In}
	}
	return forms
}
