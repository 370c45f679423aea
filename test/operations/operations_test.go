// Package operations_test checks what an operator sees of a gateway, and what
// survives it: audit records, metrics, traces and backups.
package operations_test

import (
	"encoding/csv"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/postgres"
)

func TestMain(m *testing.M) { harness.Main(m) }

// eachEngine runs a test with a maker of the settings for a fresh database.
func eachEngine(t *testing.T, test func(t *testing.T, database func() string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, func() string { return "" }) })
	if postgres.Required {
		t.Run("postgres", func(t *testing.T) { test(t, func() string { return "database: " + postgres.URL(t) + "\n" }) })
	}
}

func helpdesk(t *testing.T, more string) *harness.Workspace {
	w := harness.Helpdesk(t, more)
	w.Env = []string{"PATCHBAY_SECRET_KEY=a long passphrase that only these tests use"}
	return w
}

func records(w *harness.Workspace, filters ...string) gjson.Result {
	lines := strings.TrimSpace(w.Run(append([]string{"audit", "--json"}, filters...)...).Stdout)
	return gjson.Parse("[" + strings.ReplaceAll(lines, "\n", ",") + "]")
}

func TestEveryCallLeavesOneRecord(t *testing.T) {
	eachEngine(t, func(t *testing.T, database func() string) {
		w := helpdesk(t, database())
		server := w.Serve()
		client := server.Connect()
		client.Call("run_action", `{"app_name":"HELPDESK","user_input":"=1+1","reasoning":"to file it",
			"context":{"operationId":"create_ticket","customer_id":1,"subject":"private words"}}`)
		client.Call("run_action_batch", `{"app_name":"helpdesk","base_context":{"operationId":"getTicket"},"batch_context":[{"ticket_id":1},{"ticket_id":99},{}]}`)
		client.Fail("not_found", "read_action", harness.Action("nowhere", "x"))
		server.Stop()

		harness.Equal(t, w.Run("audit", "--count").Stdout, "5\n")
		harness.Equal(t, records(w, "--action", "createTicket").Get("#.[user,agent,tool,app,outcome,status,user_input,reasoning]").Raw,
			`[["owner","default","run_action","helpdesk","ok",201,"=1+1","to file it"]]`)
		harness.Lacks(t, records(w).Raw, "private words")
		for _, c := range []struct {
			filter []string
			want   int64
		}{
			{[]string{"--app", "Helpdesk"}, 4}, {[]string{"--outcome", "upstream_error"}, 1}, {[]string{"--outcome", "invalid_argument"}, 1},
			{[]string{"--user", "other"}, 0}, {[]string{"--since", "1d", "-n", "2"}, 2}, {[]string{"--until", "2001-01-01"}, 0},
		} {
			harness.Equal(t, records(w, c.filter...).Get("#").Int(), c.want)
		}
		rows, err := csv.NewReader(strings.NewReader(w.Run("audit", "--csv").Stdout)).ReadAll()
		harness.Must(t, err)
		harness.Contains(t, strings.Join(rows[5], "|"), "|'=1+1|")
		harness.Contains(t, w.Run("audit").Stdout, "createTicket", "not_found")
		harness.Contains(t, w.Try("audit", "--since", "yesterday").Stderr, "an age such as")
	})
}

func TestPayloadsAreRecordedOnRequest(t *testing.T) {
	t.Parallel()
	w := helpdesk(t, "audit: {payloads: true}\n")
	w.Run("call", "helpdesk", "getTicket", "ticket_id=2")
	harness.Equal(t, records(w).Get("0.[tool,arguments.ticket_id,result.response_content.id]").Raw, `["cli","2",2]`)
}

func TestAWritesRecordSurvivesAKill(t *testing.T) {
	eachEngine(t, func(t *testing.T, database func() string) {
		arrived := make(chan bool, 1)
		upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived <- true; <-r.Context().Done() }))
		defer upstream.Close()
		w := helpdesk(t, "")
		w.Write("patchbay.yaml", "apps: {helpdesk: {base_url: "+upstream.URL+"}}\n"+database())
		server := w.Serve()
		client := server.Connect()
		go func() {
			_, _ = client.TryRequest("1", "tools/call", `{"name":"run_action","arguments":`+harness.Action("helpdesk", "deleteTicket", `"ticket_id":1`)+`}`)
		}()
		<-arrived
		server.Kill()
		harness.Equal(t, records(w).Get("#.[action,outcome]").Raw, `[["deleteTicket","outcome_unknown"]]`)
	})
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	server := helpdesk(t, "telemetry: {metrics_key: only-for-metrics}\n").Serve()
	client := server.Connect()
	client.Call("run_action", harness.Action("helpdesk", "getStats"))
	client.Call("run_action", harness.Action("helpdesk", "getStats"))
	client.Fail("not_found", "run_action", harness.Action("made-up-name", "x"))

	for _, key := range []string{"only-for-metrics", harness.AdminKey} {
		metrics := server.Do(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+key).Body
		harness.Contains(t, metrics, `patchbay_calls_total{agent="default",app="helpdesk",outcome="ok"} 2`,
			`patchbay_call_duration_seconds_count{app="helpdesk"} 2`, `patchbay_app_up{app="helpdesk"} 1`,
			`patchbay_plugin_running{app="helpdesk"} 1`, "patchbay_calls_in_flight 0")
		harness.Lacks(t, metrics, "made-up-name")
	}
	harness.Equal(t, server.Do(http.MethodGet, "/metrics", "").Status, http.StatusUnauthorized)
	harness.Equal(t, server.Do(http.MethodPost, "/mcp", "{}", "Authorization", "Bearer only-for-metrics").Status, http.StatusUnauthorized)
}

func TestACallJoinsItsClientsTrace(t *testing.T) {
	t.Parallel()
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	var spans harness.Log
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" && r.Header.Get("X-Team") == "support" {
			_, _ = io.Copy(&spans, r.Body)
		}
	}))
	defer collector.Close()
	w := helpdesk(t, "telemetry: {traces: {url: "+collector.URL+", headers: {X-Team: support}}}\n")
	server := w.Serve("--json", "--log-level", "debug")
	server.Connect().Request("tools/call", `{"name":"run_action","_meta":{"traceparent":"00-`+traceID+`-b7ad6b7169203331-01"},
		"arguments":`+harness.Action("helpdesk", "createTicket", `"customer_id":1,"subject":"private words"`)+`}`)
	server.Stop()

	rawID, _ := hex.DecodeString(traceID)
	harness.Contains(t, spans.String(), "helpdesk createTicket", string(rawID))
	harness.Lacks(t, spans.String()+server.Log.String(), "private words", harness.HelpdeskToken)
	harness.Contains(t, server.Log.String(), `"msg":"call"`, `"action":"createTicket","outcome":"ok"`)
	harness.Equal(t, records(w).Get("0.trace_id").Str, traceID)
}

func TestABackupTakenWhileServingBringsAllBack(t *testing.T) {
	eachEngine(t, func(t *testing.T, database func() string) {
		w := helpdesk(t, "limits: {result_bytes: 1024}\n"+database())
		server := w.Serve()
		client := server.Connect()
		client.Call("run_action", harness.Action("helpdesk", "createTicket", `"customer_id":1,"subject":"kept"`))
		stored := client.Call("run_action", harness.Action("helpdesk", "listTickets")).Get("result_id")
		backup := w.Path("backup.gz")
		harness.Contains(t, w.Run("backup", backup).Stdout, "key file")
		harness.Contains(t, w.Try("restore", backup, "--replace").Stderr, "stop it")
		server.Stop()
		harness.Contains(t, w.Try("restore", backup).Stderr, "--replace")

		fresh := helpdesk(t, database())
		fresh.Write("half.gz", w.Read("backup.gz")[:200])
		harness.Contains(t, fresh.Try("restore", fresh.Path("half.gz")).Stderr, "damaged")
		fresh.Run("restore", backup)
		harness.Equal(t, records(fresh, "--action", "createTicket").Get("#").Int(), 1)
		kept := fresh.Serve().Connect().Call("read_result", `{"result_id":`+stored.Raw+`,"response_projection":"items[?subject=='kept'].id"}`)
		harness.Equal(t, kept.Get("response_content.#").Int(), 1)
	})
}
