package appian_test

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestAnAgentUsesRecordsRulesAndProcessModels(t *testing.T) {
	t.Parallel()
	model := provider.Start(t, provider.Steps(
		provider.Call("appian_sql_query_records", `{"query":"SELECT count(*) AS n FROM Orders"}`).
			And("appian_sql_query_records", `{"query":"SELECT amount FROM Pay"}`).
			And("appian_discount", `{"orderId":1}`).
			And("appian_refund", `{"orderId":1}`),
		provider.Say("It is paid back.").And("set_outputs", `{"refunded":true}`)))
	w := designWorkspace(t)
	w.Write("patchbay.yaml", "providers:\n  local: "+model.Settings(provider.Anthropic, "best"))
	w.Write("agents/refunder.yaml", `model: local/auto
published: true
apps: [appian]
actions: {appian: [sql_query_records, discount, refund, secret]}
settings: {appian: {record_types: [Orders], filter_outputs: [refund]}}
outputs: {refunded: {type: boolean}}
`)
	key := w.Run("key", "create", "--user", "kim", "--group", "sales", "--agent", "default", "--json").Get("key").Str
	c := w.Serve().ConnectTo("/mcp", key)

	run := c.Call("appian_invoke_agent", `{"toolId":"refunder","message":"Refund order 1"}`)
	harness.Eventually(t, "the run has ended", func() bool {
		run = c.Call("appian_get_agent_status", `{"invocationId":`+run.Get("invocationId").Raw+`}`)
		return run.Get("completedAt").Exists()
	})
	harness.Equal(t, run.Get("[status,numToolCalls,response,outputs,steps.#]").Raw, `["COMPLETED",4,"It is paid back.",{"refunded":true},2]`)
	harness.Lacks(t, run.Get("steps").Raw, "SELECT", "orderId")

	harness.Lacks(t, model.Requests()[0].Body.Get("tools").Raw, "secret")
	results := model.Requests()[1].Last().Results
	harness.Contains(t, results[0].Text, `"n":2`) // the initiator sees two of the three orders
	harness.Equal(t, results[1].Failed, true)
	harness.Contains(t, results[2].Text, "25.05")
	harness.Contains(t, results[3].Text, `"paid":true`)
	harness.Lacks(t, results[3].Text, "trace", "orderId")
}
