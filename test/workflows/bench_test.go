package workflows

import (
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/ledger"
)

// BenchmarkMap runs a map of 1,000 calls to a loopback API, from the tool's call to its answer.
func BenchmarkMap(b *testing.B) {
	for _, operation := range []string{"read", "write"} {
		b.Run(operation, func(b *testing.B) {
			c := ledger.Start(b).Workspace(b, "limits: {calls_per_minute: 0}\n").Serve().Connect()
			items := strings.TrimSuffix(strings.Repeat("0,", 1000), ",")
			c.Call("create_workflow", flow("w", "map>each map:1>out", node("map", "map", `"items":[`+items+`]`),
				actWith("each", operation, `"name":"=item-{{ $index }}"`), output("$json.items.length")))
			for b.Loop() {
				has(b, c.Call("run_workflow", `{"workflow_id":"w"}`), "result", "1000")
			}
		})
	}
}
