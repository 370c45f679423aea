// Command patchbay-plugin-openapi serves an OpenAPI spec to the gateway that
// starts it.
package main

import (
	"github.com/patchbay-gateway/patchbay/plugins/openapi"
	"github.com/patchbay-gateway/patchbay/sdk"
)

func main() { sdk.Serve(openapi.New()) }
