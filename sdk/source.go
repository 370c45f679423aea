package sdk

import (
	"embed"
	"io/fs"
)

//go:embed *.go host internal openapi plugintest upstream
var source embed.FS

// Source returns the SDK's own source, which the patchbay command writes beside a
// new plugin. A program that does not call it does not carry it.
func Source() fs.FS { return source }
