package appian_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// sample copies the sample workspace, without what serving it has left there.
func sample(t *testing.T) *harness.Workspace {
	t.Helper()
	w := harness.NewWorkspace(t, harness.Files{"specs/helpdesk.yaml": harness.ReadFile(t, harness.Root("specs/helpdesk.yaml"))})
	for _, folder := range []string{"appian", "workflows"} {
		harness.Must(t, os.CopyFS(w.Path(folder), os.DirFS(harness.Root("examples/workspace", folder))))
	}
	return w
}

// casesAboutConnectivity returns the ids of the open ones in the West. Case 1049 has the
// word, 1057 is about a VPN, and 1044 about an invoice.
func casesAboutConnectivity(t *testing.T, client *harness.Client) string {
	t.Helper()
	cases := client.Call("appian_data_fabric_metadata", `{"query":"support case"}`).Get("recordTypes.0")
	harness.Equal(t, cases.Get("fields.#(smartSearchEnabled==true).name").Str, "description")
	return client.Call("appian_data_fabric_sql_query", fmt.Sprintf(`{"query":
		"SELECT id FROM %s WHERE SMART_SEARCH(description, 'connectivity issues') > 0.3 AND status = 'Open' AND region = 'West' ORDER BY id"}`,
		cases.Get("sqlReferenceName").Str)).Get("results.#.id").Raw
}

func TestTheSampleDeskWithoutAServer(t *testing.T) {
	w := sample(t)
	harness.Contains(t, w.Try("call", "appian", "appian_data_fabric_sql_query", "query=FROM Cases").Stderr, "Support_Case")
	job := w.Run("call", "appian", "appian_start_insights", "businessProcessId=Case Handling", "--json").Get("response_content.jobId").Str
	var status harness.Output
	harness.Eventually(t, "the job ends", func() bool {
		status = w.Run("call", "appian", "appian_get_insights_status", "jobId="+job, "--json")
		return status.Get("response_content.status").Str == "COMPLETED"
	})
	harness.Contains(t, status.Get("response_content.insights.0.factors").Raw, "Billing")
}

func TestTheSampleDesk(t *testing.T) {
	w := sample(t)
	key := w.Run("key", "create", "--user", "analyst", "--agent", "default", "--json").Get("key").Str
	server := w.Serve()
	client := server.ConnectTo("/mcp", key)

	t.Run("all the tools are listed in Agent mode alone", func(t *testing.T) {
		count := func(c *harness.Client) int {
			return len(slices.DeleteFunc(c.Tools(), func(name string) bool { return !strings.HasPrefix(name, "appian_") }))
		}
		plain := server.ConnectTo("/mcp/default/mcp", key)
		harness.Equal(t, count(client), 22)
		harness.Equal(t, count(plain), 0)
		harness.Equal(t, plain.Call("read_action", harness.Action("appian", "appian_list_business_processes")).Get("response_content.total").Int(), 1)
	})

	t.Run("find the open cases about connectivity in the West", func(t *testing.T) {
		harness.Equal(t, casesAboutConnectivity(t, client), "[1049]")
	})

	t.Run("calculate the discount for an order", func(t *testing.T) {
		rule := client.Call("appian_search_tools", `{"query":"calculate discount"}`).Get("tools.0")
		harness.Equal(t, rule.Get("name").Str, "Calculate Order Discount")
		input := client.Call("appian_get_tool_schema", `{"toolId":`+rule.Get("toolId").Raw+`}`).Get("inputSchema.required.0")
		discount := client.Call(rule.Get("invokeWith").Str, fmt.Sprintf(`{"toolId":%s,"inputs":{%s:12345}}`, rule.Get("toolId").Raw, input.Raw))
		harness.Equal(t, discount.Text, `{"result":240}`)
	})

	t.Run("chart the average cycle time by region", func(t *testing.T) {
		harness.Contains(t, client.Call("appian_data_catalog_metadata", `{"query":"cycle time"}`).Text, "Support_Case", "cycleTimeHours", "region")
		report := client.Call("appian_create_report", `{"name":"Cycle time by region","config":{"dataset":"Support Case","type":"BAR",
			"measures":[{"function":"AVG","field":"cycleTimeHours"}],"groupings":[{"field":"region"}]}}`)
		harness.Contains(t, report.Text, "Cycle time by region", server.URL+"/console/apps/appian/pages/")
	})
}
