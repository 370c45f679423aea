// Package patchbay holds the SDK's source, which the patchbay command writes
// beside a new plugin. The gateway is in package gateway, and the SDK in sdk.
package patchbay

import "embed"

// SDK has the folder sdk.
//
//go:embed sdk
var SDK embed.FS
