//go:build corpus

// Package corpus runs Patchbay over real specs that are not part of the
// repository: make corpus DATA=DIR.
package corpus

import (
	"flag"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

var data = flag.String("data", "", "folder that holds specs/, specs-original/ and oas-examples/")

func TestMain(m *testing.M) { harness.Main(m, "appian") }
