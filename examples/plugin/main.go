// Plugin serves a glossary that the operator writes in the app's settings.
package main

import (
	"context"

	"github.com/patchbay-gateway/patchbay/sdk"
)

type query struct {
	Term string `json:"term" jsonschema:"A word or abbreviation, such as SLA"`
}

type entry struct {
	Meaning string `json:"meaning"`
}

func main() {
	var settings struct {
		Terms map[string]string `json:"terms"`
	}
	app := sdk.NewApp("Glossary", "What the company's terms mean.")
	app.Settings(&settings)
	sdk.Handle(app, sdk.Action{ID: "define", Summary: "Look up a term", ReadOnly: true},
		func(_ context.Context, _ *sdk.Call, in query) (entry, error) {
			meaning, ok := settings.Terms[in.Term]
			if !ok {
				return entry{}, sdk.Errorf(sdk.CodeNotFound, "%q is not in the glossary", in.Term)
			}
			return entry{meaning}, nil
		})
	sdk.Serve(app)
}
