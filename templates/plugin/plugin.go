// Package plugin holds the templates of the files that make a new plugin.
package plugin

import "embed"

// Templates has a folder for each kind of plugin, "new" and "generate", and
// "module" for what they share. The files requirements and sums pin the SDK's
// dependencies.
//
//go:embed module new generate requirements sums
var Templates embed.FS
