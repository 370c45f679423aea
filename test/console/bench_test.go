package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// wideSpec describes an API with a number of operations.
func wideSpec(operations int) string {
	nouns := strings.Fields("invoice customer ticket order product user team report file message")
	paths := make([]string, operations)
	for i := range paths {
		paths[i] = fmt.Sprintf(`"/%s/%d/{id}":{"get":{"operationId":"get_%[1]s_%[2]d","summary":"Get one %[1]s of the group %[2]d",`+
			`"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}],"responses":{}}}`, nouns[i%len(nouns)], i)
	}
	return `{"openapi":"3.0.3","info":{"title":"Wide","version":"1"},"servers":[{"url":"https://api.example.com"}],"paths":{` + strings.Join(paths, ",") + "}}"
}

// BenchmarkPages times each page through a real server with 6,532 actions, and a
// million audit records of the last day.
func BenchmarkPages(b *testing.B) {
	const actions, records, apps = 6532, 1_000_000, 6
	w := workspace(b)
	rest := actions
	for _, n := range w.Run("apps", "--json").Get("#.actions").Array() {
		rest -= int(n.Int())
	}
	for i := range apps {
		w.Write(fmt.Sprintf("specs/wide-%d.json", i), wideSpec((rest+i)/apps))
	}
	execute(w, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO audit (time_us, id, user_name, agent, app, action, outcome, read_only, status, duration_us, tool, user_input)
		SELECT $2 + i * 80000, printf('%036d', i), 'user-' || (i % 50), 'default', 'wide-' || (i % 6), 'get_invoice_' || (i % 100),
			iif(i % 40, 'ok', 'upstream_error'), TRUE, 200, 500 + i * 7919 % 90000, 'run_action', 'Show me the invoice that the ticket is about' FROM n`,
		records, time.Now().Add(-23*time.Hour).UnixMicro())

	s := w.Serve()
	_, key := newKey(w, "--user", "agent-1", "--all-agents")
	admin, user := signIn(b, s, harness.AdminKey), signIn(b, s, key)
	admin.get("/console/apps").has("6,532 actions")
	admin.get("/console/audit").has("This view is partial")
	run := strings.TrimPrefix(admin.post("/console/workflows/close-ticket").place(), "/console/")
	measure := func(who string, v *visitor, paths ...string) {
		for _, path := range paths {
			b.Run(who+"/"+strings.Replace(path, run, "runs/one", 1), func(b *testing.B) {
				// On a busy machine, the best time is nearest to the page's own cost.
				var took []time.Duration
				for b.Loop() {
					started := time.Now()
					v.get("/console/" + path).is(http.StatusOK)
					took = append(took, time.Since(started))
				}
				slices.Sort(took)
				b.ReportMetric(took[0].Seconds()*1000, "best-ms")
				b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
			})
		}
	}
	measure("admin", admin, "apps", "apps?q=get+an+invoice", "apps/wide-0", "apps/wide-0/action?id=get_invoice_0", "apps/probe/pages/overview",
		"upload", "accounts", "agents", "agents/default", "agents/default/clients", "contexts", "skills", "templates", "templates/kpi-dashboard",
		"workflows", "workflows/close-ticket", "runs", run, "approvals", "audit", "audit?period=1y&outcome=upstream_error", "audit?user=nobody")
	measure("user", user, "apps", "apps/wide-0", "audit")
}
