//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

// agentSteps is how many times the model of a measured run asks for a call.
const agentSteps = 20

// An agency is a gateway with one published agent. Its model asks for a page of 1 KB
// at each step, and both answer at once.
type agency struct {
	server *harness.Server
	client *harness.Client
}

// newAgency calls thinking, which may block, before each of the model's answers.
func newAgency(b *testing.B, format string, thinking func(step int)) *agency {
	page := orders(1 << 10)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(page)
	}))
	b.Cleanup(upstream.Close)
	script := provider.Steps(append(slices.Repeat([]provider.Reply{
		provider.Say("I will read the next page.").And("orders_getorders", `{"id":1,"size":"small"}`),
	}, agentSteps), provider.Say("All is in order."))...)
	model := provider.Start(b, func(r *provider.Request) provider.Reply {
		thinking(r.Step())
		return script(r)
	})
	server := harness.NewWorkspace(b, harness.Files{
		"specs/orders.json":   spec,
		"agents/auditor.yaml": "instructions: Check the orders.\nmodel: local/auto\npublished: true\napps: [orders]\n",
		"patchbay.yaml": fmt.Sprintf("limits: {calls_per_minute: 100000000}\nproviders:\n  local: %s\napps:\n  orders: {base_url: %s}\n  probe: {plugin: %s}\n",
			model.Settings(format, "best"), upstream.URL, harness.Bin("testplugin")),
	}).Serve()
	return &agency{server, server.Connect()}
}

func (a *agency) start() string {
	return a.client.Call("run_action", harness.Action("probe", "start_agent", `"name":"auditor"`)).Get("response_content").Raw
}

func (a *agency) finish(b *testing.B, id string) {
	for {
		run := a.client.Call("run_action", harness.Action("probe", "agent_run", `"wait_ms":10000,"id":`+id)).Get("response_content")
		if run.Get("status").Str != "running" {
			harness.Equal(b, fmt.Sprint(run.Get("status"), run.Get("tool_calls")), fmt.Sprint("succeeded ", agentSteps))
			return
		}
	}
}

// BenchmarkAgentStep gives the time of one reasoning step with its tool call, the run's
// start and end included. The wall time has the provider's and the upstream's in it too.
// The CPU time is that of the gateway and its plugins.
func BenchmarkAgentStep(b *testing.B) {
	for _, format := range []string{provider.OpenAI, provider.Anthropic} {
		b.Run(format, func(b *testing.B) {
			a := newAgency(b, format, func(int) {})
			a.finish(b, a.start())
			before := cpu(a.server.PID)
			const runs = 25
			for b.Loop() {
				for range runs {
					a.finish(b, a.start())
				}
			}
			steps := time.Duration(b.N * runs * (agentSteps + 1))
			b.ReportMetric(milliseconds(b.Elapsed()/steps), "wall-ms/step")
			b.ReportMetric(milliseconds((cpu(a.server.PID)-before)/steps), "cpu-ms/step")
		})
	}
}

// BenchmarkAgentsAtOnce gives the most memory that the gateway and its plugins take for
// 200 runs, all of which are held at their last step until the others have come to it.
func BenchmarkAgentsAtOnce(b *testing.B) {
	const runs = 200
	var most float64
	for b.Loop() {
		var arrived atomic.Int64
		proceed := make(chan struct{})
		a := newAgency(b, provider.Anthropic, func(step int) {
			if step == agentSteps {
				arrived.Add(1)
				<-proceed
			}
		})
		var ids []string
		for range runs {
			ids = append(ids, a.start())
		}
		harness.Eventually(b, "all runs are at their last step", func() bool {
			all := arrived.Load() == runs
			most = max(most, memoryMB(a.server.PID))
			return all
		})
		close(proceed)
		for _, id := range ids {
			a.finish(b, id)
		}
		most = max(most, memoryMB(a.server.PID))
	}
	b.ReportMetric(most, "MB")
}
