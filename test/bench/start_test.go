//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// realSpecs is how many the data has.
const realSpecs = 26

// realApps makes a workspace of the real specs, repeated as often as it takes, all
// served by one loopback upstream.
func realApps(b *testing.B, count int) (w *harness.Workspace, apps []string) {
	specs, _ := filepath.Glob(filepath.Join(*data, "specs", "*.json.gz"))
	if len(specs) == 0 {
		b.Fatalf("no specs in %s/specs", *data)
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true}`) }))
	b.Cleanup(upstream.Close)
	files, settings := harness.Files{}, "limits: {calls_per_minute: 0}\napps:\n"
	for n := range count {
		spec := specs[n%len(specs)]
		app := strings.TrimSuffix(filepath.Base(spec), ".json.gz")
		if n >= len(specs) {
			app += strconv.Itoa(n / len(specs))
		}
		files["specs/"+app+".json.gz"] = harness.ReadFile(b, spec)
		settings += fmt.Sprintf("  %s: {base_url: %s}\n", app, upstream.URL)
		apps = append(apps, app)
	}
	files["patchbay.yaml"] = settings
	return harness.NewWorkspace(b, files), apps
}

// BenchmarkRealSpecs needs the data, and measures nothing without it.
func BenchmarkRealSpecs(b *testing.B) {
	if *data == "" {
		b.Log("start-up, memory and search are measured with: make bench DATA=folder")
		return
	}
	b.Run("start", benchmarkStart)
	b.Run("1000", benchmarkThousand)
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprintf("search-x%d", copies), func(b *testing.B) { benchmarkSearch(b, copies) })
	}
}

func benchmarkStart(b *testing.B) {
	const idle = 2 * time.Second
	w, apps := realApps(b, realSpecs)
	serve := func() (*harness.Server, time.Duration) {
		start := time.Now()
		return w.Serve(), time.Since(start)
	}
	server, cold := serve()
	time.Sleep(idle)
	b.Logf("cold: ready in %.0f ms, then idle at %.0f MB: %s", milliseconds(cold), memoryMB(server.PID), server.Do(http.MethodGet, "/readyz", "").Body)
	server.Stop()

	start := time.Now()
	stdio := w.Stdio()
	stdio.Tools()
	b.Logf("stdio: first tools/list %.0f ms after launch", milliseconds(time.Since(start)))
	stdio.Stop()

	server, restart := serve()
	time.Sleep(idle)
	b.Logf("restart: ready in %.0f ms, then idle at %.0f MB", milliseconds(restart), memoryMB(server.PID))

	client := server.Connect()
	var firstCalls []time.Duration
	for _, app := range apps {
		call := simplestRead(b, client, app)
		start := time.Now()
		client.Call("run_action", call)
		firstCalls = append(firstCalls, time.Since(start))
	}
	b.Logf("first call to each app: median %.0f ms, slowest %.0f ms; then %.0f MB in %d processes",
		milliseconds(quantile(firstCalls, 0.5)), milliseconds(quantile(firstCalls, 1)), memoryMB(server.PID), len(harness.Family(server.PID)))
	b.ReportMetric(0, "ns/op")
}

// simplestRead returns a call of the app's action that requires the least, with
// "1" for each argument.
func simplestRead(b *testing.B, client *harness.Client, app string) string {
	var best gjson.Result
	summaries := client.Call("list_actions", fmt.Sprintf(`{"requests":[{"app_name":%q,"detail_level":"summary"}]}`, app))
	for _, action := range summaries.Get(`#(operationId)#`).Array() {
		if !best.Exists() || action.Get("required_inputs.#").Int() < best.Get("required_inputs.#").Int() {
			best = action
		}
	}
	if !best.Exists() {
		b.Fatalf("%s has no actions", app)
	}
	var fields []string
	for _, name := range best.Get("required_inputs").Array() {
		fields = append(fields, name.Raw+`:"1"`)
	}
	return harness.Action(app, best.Get("operationId").Str, fields...)
}

func timeSearches(b *testing.B, client *harness.Client, how string, levels ...string) {
	queries := gjson.Get(harness.ReadFile(b, filepath.Join(*data, "retrieval", "apps", "queries.jsonl")), "..#.query").Array()
	for _, level := range levels {
		var latencies []time.Duration
		for _, query := range queries {
			start := time.Now()
			client.Call("search_actions", fmt.Sprintf(`{"query":%s,"detail_level":%q}`, query.Raw, level))
			latencies = append(latencies, time.Since(start))
		}
		b.Logf("%s, %s: p50 %.1f ms, p99 %.1f ms", how, level, milliseconds(quantile(latencies, 0.5)), milliseconds(quantile(latencies, 0.99)))
	}
}

func benchmarkThousand(b *testing.B) {
	w, _ := realApps(b, 1000)
	serve := func(how string) *harness.Server {
		start, peak := time.Now(), 0.0
		server := w.Listen()
		for ; !server.Ready(); time.Sleep(max(10*time.Millisecond, time.Since(start)/50)) {
			peak = max(peak, memoryMB(server.PID))
		}
		b.Logf("%s: ready in %.1f s, at most %.0f MB", how, time.Since(start).Seconds(), max(peak, memoryMB(server.PID)))
		return server
	}
	serve("cold").Stop()
	server := serve("restart")
	timeSearches(b, server.Connect(), server.Do(http.MethodGet, "/readyz", "").Body, "summary")
	b.Logf("then %.0f MB", memoryMB(server.PID))
	b.ReportMetric(0, "ns/op")
}

func benchmarkSearch(b *testing.B, copies int) {
	w, _ := realApps(b, copies*realSpecs)
	server := w.Serve()
	client := server.Connect()
	readiness := func(field string) int64 { return gjson.Get(server.Do(http.MethodGet, "/readyz", "").Body, field).Int() }
	timeSearches(b, client, fmt.Sprintf("%d actions, by words", readiness("actions")), "summary", "full")

	call := simplestRead(b, client, "github")
	callsPerSecond := func() float64 {
		const length = 5 * time.Second
		var calls atomic.Int64
		var callers sync.WaitGroup
		for range 2 { // as many connections as the client keeps open
			callers.Go(func() {
				for end := time.Now().Add(length); time.Now().Before(end); calls.Add(1) {
					client.Call("run_action", call)
				}
			})
		}
		callers.Wait()
		return float64(calls.Load()) / length.Seconds()
	}
	before := callsPerSecond()

	w.Env = os.Environ() // the settings for reaching Hugging Face
	w.Run("model", "pull")
	harness.Eventually(b, "embedding starts", func() bool { return readiness("embedding_pending") > 0 })
	during, start := callsPerSecond(), time.Now()
	for readiness("embedding_pending") > 0 {
		time.Sleep(200 * time.Millisecond)
	}
	b.Logf("embedded in %.0f s; %.0f MB", time.Since(start).Seconds(), memoryMB(server.PID))
	b.Logf("calls/s before, during and after embedding: %.0f, %.0f, %.0f", before, during, callsPerSecond())
	timeSearches(b, client, "with the model", "summary") // once: a repeated query has its vector cached
	b.ReportMetric(0, "ns/op")
}
