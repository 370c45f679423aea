// Command patchbay-plugin-appian serves the system tools over a workspace's appian folder.
package main

import (
	"github.com/patchbay-gateway/patchbay/plugins/appian"
	"github.com/patchbay-gateway/patchbay/sdk"
)

func main() { sdk.Serve(appian.New()) }
