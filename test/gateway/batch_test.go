package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func batchOf(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":%d}`, i)
	}
	return `{"app_name":"shop","base_context":{"operationId":"getItem"},"batch_context":[` + strings.Join(items, ",") + `]}`
}

func TestABatchKeepsOrderAndOutlivesFailures(t *testing.T) {
	client := newShop(t, "", nil).Serve().Connect()
	batch := client.Call("run_action_batch", `{"app_name":"shop","user_input":"test",
		"base_context":{"operationId":"replaceItem","id":1,"$body":{"due":"today"}},
		"batch_context":[{}, {"id":2,"$body":{"id":3}}, {"id":"two"}, 4]}`)
	harness.Equal(t, batch.Get("summary").Raw, `{"total":4,"successful":2,"failed":2}`)
	harness.Equal(t, batch.Get("batch_results.#.index").Raw, `[0,1,2,3]`)
	harness.Equal(t, batch.Get("batch_results.#.success").Raw, `[true,true,false,false]`)
	harness.Equal(t, batch.Get("batch_results.1.request.id").Int(), 2)
	harness.Equal(t, batch.Get("batch_results.0.result.response_content").Str, `PUT /items/1 {"due":"today"}`)
	harness.Equal(t, batch.Get("batch_results.1.result.response_content").Str, `PUT /items/2 {"due":"today","id":3}`)
	harness.Equal(t, batch.Get("batch_results.#.result.error.field").Raw, `["id","batch_context[3]"]`)

	harness.Contains(t, client.Fail("too_large", "run_action_batch", batchOf(1001)).Text, "1000")
	client.Fail("too_large", "run_action_batch", harness.With(batchOf(1000), `"reasoning":"`+strings.Repeat("x", 20_000)+`"`))

	asText := client.Call("run_action_batch", `{"app_name":"shop","base_context":{"operationId":"getItem"},"batch_context":["{\"id\":7}"]}`)
	harness.Equal(t, asText.Get("batch_results.0.result.response_content").Str, "GET /items/7 ")
}

func TestMultiRunsAcrossApps(t *testing.T) {
	client := newShop(t, withTestPlugin(), nil).Serve().Connect()
	multi := client.Call("run_multi_actions", `{"actions":[`+strings.Join([]string{
		harness.Action("shop", "getItem", `"id":1`),
		projecting(harness.Action("probe", "echo", `"a":{"b":2}`), "a.b"),
		harness.Action("nowhere", "echo"),
		`{"app_name":"shop"}`,
	}, ",")+`]}`)
	harness.Equal(t, multi.Get("results.#.result.response_content").Raw, `["GET /items/1 ",2]`)
	harness.Equal(t, multi.Get("results.#.result.error.code").Raw, `["not_found","invalid_argument"]`)
	harness.Equal(t, multi.Get("summary").Raw, `{"total":4,"successful":2,"failed":2}`)
}

func TestABatchIsParallelUpToTheAppsLimit(t *testing.T) {
	const limit = 4
	var inFlight, over atomic.Int32
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	client := newShop(t, fmt.Sprintf("    concurrency: %d\n", limit), func(http.ResponseWriter, *http.Request) {
		defer inFlight.Add(-1)
		if n := inFlight.Add(1); n == limit {
			release()
		} else if n > limit {
			over.Add(1)
		}
		<-full // a batch that ran one at a time would never get past this
	}).Serve().Connect()

	var batches sync.WaitGroup
	for range 3 {
		batches.Go(func() {
			harness.Equal(t, client.Call("run_action_batch", batchOf(40)).Get("summary.successful").Int(), 40)
		})
	}
	batches.Wait()
	harness.Equal(t, over.Load(), 0)
}

func TestABatchReportsProgressWhenAsked(t *testing.T) {
	s := newShop(t, "", nil)
	for _, client := range []*harness.Client{s.Serve().Connect(), s.Stdio().Client} {
		client.Call("run_action_batch", batchOf(3))
		response := client.Request("tools/call", `{"name":"run_action_batch","_meta":{"progressToken":"t"},"arguments":`+batchOf(3)+`}`)
		harness.Equal(t, harness.ResultOf(response).Get("summary.successful").Int(), 3)
		progress := gjson.Get("["+strings.Join(client.Notifications(), ",")+"]", `#(method="notifications/progress")#.params.[progressToken,progress,total]`)
		harness.Equal(t, progress.Raw, `[["t",1,3],["t",2,3],["t",3,3]]`)
	}
}

func TestABatchCutsItsLargestResults(t *testing.T) {
	const limit = 8192
	sizes := []int{2, 150, 2, 1000, 150}
	client := newShop(t, fmt.Sprintf("limits: {result_bytes: %d}\n", limit), func(w http.ResponseWriter, r *http.Request) {
		answerWith(numbered(sizes[r.URL.Path[len(r.URL.Path)-1]-'0']))(w, r)
	}).Serve().Connect()
	batch := client.Call("run_action_batch", batchOf(len(sizes)))
	if len(batch.Text) > limit {
		t.Errorf("the batch has %d bytes", len(batch.Text))
	}
	for i, item := range batch.Get("batch_results.#.result").Array() {
		if sizes[i] == 2 {
			harness.Equal(t, item.Get("response_content").Raw, numbered(2))
			continue
		}
		stored := client.Call("read_result", `{"result_id":`+item.Get("result_id").Raw+`,"response_projection":"length(@)"}`)
		harness.Equal(t, int(stored.Get("response_content").Int()), sizes[i])
	}
}
