//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// BenchmarkBatch compares a batch of slow calls with the least time that the app's
// concurrency allows.
func BenchmarkBatch(b *testing.B) {
	const calls, each = 100, 50 * time.Millisecond
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(each)
		_, _ = io.WriteString(w, `{"ok":true}`)
	}))
	defer upstream.Close()
	w := harness.NewWorkspace(b, harness.Files{"specs/orders.json": spec, "patchbay.yaml": "apps: {orders: {base_url: '" + upstream.URL + "'}}"})
	client := w.Serve().Connect()
	var items []string
	for id := range calls {
		items = append(items, fmt.Sprintf(`{"id":%d}`, id+1))
	}
	batch := `{"app_name":"orders","user_input":"Show the orders","base_context":{"operationId":"getorders","size":"small"},"batch_context":[` + strings.Join(items, ",") + `]}`
	var times []time.Duration
	for range 1 + *rounds {
		start := time.Now()
		result := client.Call("run_action_batch", batch)
		times = append(times, time.Since(start))
		harness.Equal(b, result.Get("summary.successful").Int(), calls)
	}
	least := (calls + concurrency - 1) / concurrency * each
	b.ReportMetric(0, "ns/op")
	b.Logf("%.0f ms, and %.0f ms with the plugin's start; the least is %.0f ms", milliseconds(quantile(times[1:], 0.5)), milliseconds(times[0]), milliseconds(least))
}
