// Package appian serves the system tools: a data fabric, design objects and process mining.
package appian

import "github.com/patchbay-gateway/patchbay/sdk"

// New returns the connector.
func New() *sdk.App {
	return sdk.NewApp("System tools", "Query records with SQL, run rules, process models and agents, and analyse business processes.")
}
