//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

const fabricRows = 1_000_000

func fabricFiles() harness.Files {
	const customers = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	var orders, people strings.Builder
	people.WriteString("id,name,region\n")
	for id := range customers {
		fmt.Fprintf(&people, "%d,Customer %[1]d,Region %d\n", id+1, random.IntN(20))
	}
	orders.WriteString("id,customerId,country,status,placed,total,margin\n")
	for id := range fabricRows {
		fmt.Fprintf(&orders, "%d,%d,%s,%s,2026-%02d-%02dT%02d:30:00Z,%d.%02d,%d\n", id+1, 1+random.IntN(customers),
			[]string{"FR", "DE", "US", "JP"}[id%4], []string{"open", "sent", "closed"}[random.IntN(3)],
			1+random.IntN(12), 1+random.IntN(28), random.IntN(24), random.IntN(500), random.IntN(100), random.IntN(50))
	}
	return harness.Files{"appian/orders.csv": orders.String(), "appian/customers.csv": people.String(), "appian/appian.yaml": `
record_types:
  Customers: {source: {file: customers.csv}, primary_key: id}
  Orders:
    source: {file: orders.csv}
    primary_key: id
    security:
      rows: [{where: "country IN $groups"}]
      fields: {margin: [finance]}
`}
}

// BenchmarkFabric syncs a million orders from CSV, and groups their join with 10,000
// customers through MCP. The first query of a caller opens a database, and under
// security copies the caller's three quarters of the rows into it.
func BenchmarkFabric(b *testing.B) {
	w := harness.NewWorkspace(b, fabricFiles())
	server := w.Serve()
	admin := server.Connect()
	key := w.Run("key", "create", "--json", "--user", "rep6", "--agent", "default", "--group", "FR", "--group", "DE", "--group", "US").Get("key").Str
	sync := harness.Action("appian", "sync_records", `"recordTypes":["Orders"]`)
	admin.Call("run_action", sync)

	// timed returns the wall time and the CPU time of a call, in milliseconds.
	timed := func(call func()) (wall, used float64) {
		start, before := time.Now(), cpu(server.PID)
		call()
		return milliseconds(time.Since(start)), milliseconds(cpu(server.PID) - before)
	}
	b.Run("sync", func(b *testing.B) {
		wall, used := timed(func() { admin.Call("run_action", sync) })
		b.ReportMetric(wall, "ms")
		b.ReportMetric(used, "cpu-ms")
		b.ReportMetric(memoryMB(server.PID), "MB")
	})
	join := func(client *harness.Client, rows int64) func(*testing.B) {
		return func(b *testing.B) {
			query := func() {
				var n int64
				for _, count := range client.Call("appian_data_fabric_sql_query", `{"query":"SELECT region, status, count(*) n, sum(total) total `+
					`FROM Orders o JOIN Customers c ON c.id = o.customerId GROUP BY ALL ORDER BY total DESC"}`).Get("results.#.n").Array() {
					n += count.Int()
				}
				harness.Equal(b, n, rows)
			}
			first, firstUsed := timed(query)
			walls := make([]float64, 20)
			_, used := timed(func() {
				for i := range walls {
					walls[i], _ = timed(query)
				}
			})
			b.ReportMetric(first, "first-ms")
			b.ReportMetric(firstUsed, "first-cpu-ms")
			b.ReportMetric(quantile(walls, 0.5), "p50-ms")
			b.ReportMetric(quantile(walls, 0.95), "p95-ms")
			b.ReportMetric(used/float64(len(walls)), "cpu-ms")
		}
	}
	b.Run("join", join(admin, fabricRows))
	b.Run("secured join", join(server.ConnectTo("/mcp", key), fabricRows*3/4))
}
