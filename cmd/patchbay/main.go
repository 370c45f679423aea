// Command patchbay is a self-hosted MCP gateway.
package main

import (
	"os"

	"github.com/patchbay-gateway/patchbay/gateway/cli"
)

func main() { os.Exit(cli.Main()) }
