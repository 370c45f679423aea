// Command patchbay-plugin-documents serves uploads and the files in a workspace's documents folder.
package main

import (
	"github.com/patchbay-gateway/patchbay/plugins/documents"
	"github.com/patchbay-gateway/patchbay/sdk"
)

func main() { sdk.Serve(documents.New()) }
