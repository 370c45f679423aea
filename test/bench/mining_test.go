//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/pm4py"
)

// multiplied writes an XES file with each trace of another so many times, under new names.
func multiplied(b *testing.B, path string, copies int) string {
	unzipped, err := gzip.NewReader(bytes.NewReader([]byte(harness.ReadFile(b, path))))
	harness.Must(b, err)
	log, err := io.ReadAll(unzipped)
	harness.Must(b, err)
	first, end := bytes.Index(log, []byte("<trace>")), bytes.LastIndex(log, []byte("</log>"))

	file, err := os.Create(filepath.Join(b.TempDir(), "log.xes.gz"))
	harness.Must(b, err)
	out, name := gzip.NewWriter(file), regexp.MustCompile(`key="concept:name" value="`)
	write := func(parts ...[]byte) {
		_, err := out.Write(bytes.Join(parts, nil))
		harness.Must(b, err)
	}
	write(log[:first])
	for n := range copies {
		for _, trace := range bytes.SplitAfter(log[first:end], []byte("</trace>")) {
			if at := name.FindIndex(trace); at != nil {
				write(trace[:at[1]], fmt.Appendf(nil, "%d-", n), trace[at[1]:])
			}
		}
	}
	write(log[end:])
	harness.Must(b, out.Close())
	harness.Must(b, file.Close())
	return file.Name()
}

// BenchmarkMining times Patchbay through MCP, and then pm4py in its own process,
// on BPI Challenge 2012 and on ten copies of it. Neither has a cache of results.
func BenchmarkMining(b *testing.B) {
	if *data == "" {
		b.Log("process mining is measured with: make bench DATA=folder")
		return
	}
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprintf("bpic2012-x%d", copies), func(b *testing.B) {
			log := filepath.Join(*data, "eventlogs", "bpic2012.xes.gz")
			if copies > 1 {
				log = multiplied(b, log, copies)
			}
			ours, cases := benchmarkMining(b, log)
			harness.Equal(b, cases, int64(13_087*copies))
			if harness.Python() == "" {
				b.Log("Patchbay is measured alone, as PATCHBAY_TEST_PYTHON is not set")
				return
			}
			theirs := pm4py.Times(b, log)
			b.Logf("pm4py %s, %s events", theirs.Get("version"), theirs.Get("events"))
			b.ReportMetric(theirs.Get("megabytes").Num, "pm4py-peak-MB")
			for name, took := range ours {
				peer := time.Duration(theirs.Get(name).Num * float64(time.Second))
				b.ReportMetric(milliseconds(peer), "pm4py-"+name+"-ms")
				b.ReportMetric(float64(peer)/float64(took), name+"-times-faster")
			}
		})
	}
}

// benchmarkMining reports Patchbay's figures, and returns those that pm4py has too.
func benchmarkMining(b *testing.B, log string) (_ map[string]time.Duration, cases int64) {
	w := harness.NewWorkspace(b, harness.Files{
		"patchbay.yaml":      "limits: {calls_per_minute: 0, result_bytes: 16000000}",
		"appian/appian.yaml": "business_processes: {Loans: {events: {file: log.xes.gz}}}",
	})
	server := w.Serve()
	defer server.Stop()
	client := server.ConnectTo("/agent/default/mcp", harness.AdminKey)
	const scope = `{"businessProcessId":"Loans"}`
	call := func(tool, arguments string) gjson.Result {
		return client.Call("appian_"+tool, arguments).Raw.Get("structuredContent")
	}
	timed := func(name string, times int, do func()) time.Duration {
		took, before := make([]time.Duration, times), cpu(server.PID)
		for i := range took {
			began := time.Now()
			do()
			took[i] = time.Since(began)
		}
		b.ReportMetric(milliseconds(quantile(took, 0.5)), name+"-ms")
		b.ReportMetric(milliseconds(cpu(server.PID)-before)/float64(times), name+"-cpu-ms")
		return quantile(took, 0.5)
	}

	// The plugin has started, as pm4py will have been imported, before the log appears.
	client.Fail("EXECUTION_FAILED", "appian_get_business_process", scope)
	harness.Must(b, os.Symlink(log, w.Path("appian/log.xes.gz")))
	ours := map[string]time.Duration{}
	ours["load"] = timed("load", 1, func() { cases = call("get_business_process", scope).Get("caseCount").Int() })
	b.ReportMetric(memoryMB(server.PID), "loaded-MB")
	ours["statistics"] = timed("statistics", 21, func() { call("model_statistics", scope) })
	const variants = `"metrics":[{"type":"CASE_COUNT"}],"groupBy":[{"type":"VARIANT"}]`
	ours["variants"] = timed("variants", 21, func() { call("aggregate_business_process", harness.With(scope, variants)) })
	// That counted all the variants, and sent the commonest 50. This sends them all, and counts again for each page.
	timed("all-variants", 3, func() {
		for offset, more := 0, true; more; offset += 500 {
			more = call("aggregate_business_process", harness.With(scope, variants, fmt.Sprintf(`"limit":500,"offset":%d`, offset))).Get("truncated").Bool()
		}
	})
	timed("insights", 3, func() {
		job, status := call("start_insights", scope).Raw, ""
		for status != "COMPLETED" && !b.Failed() {
			if status = call("get_insights_status", job).Get("status").Str; status == "FAILED" {
				b.Fatal("the job failed")
			}
		}
	})
	return ours, cases
}
