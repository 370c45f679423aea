package gateway_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	w := harness.Helpdesk(t, "")
	for transport, client := range map[string]*harness.Client{"HTTP": w.Serve().Connect(), "stdio": w.Stdio().Client} {
		hit := client.Call("search_actions", `{"query":"create a ticket"}`).Get("0")
		harness.Equal(t, hit.Get("operationId").Str, "createTicket")
		harness.Equal(t, hit.Get("parameters.subject.required").Bool(), true)

		created := client.Call("run_action", harness.Action("HelpDesk", "create.ticket", `"customer_id":"1"`, `"subject":"Over `+transport+`"`))
		harness.Equal(t, created.Get("status_code").Int(), http.StatusCreated)
		read := client.Call("read_action", harness.Action("helpdesk", "getTicket", `"ticket_id":`+created.Get("response_content.id").Raw))
		harness.Equal(t, read.Get("response_content.subject").Str, "Over "+transport)
	}
}

func TestRequestsAreSentAsGiven(t *testing.T) {
	client := newShop(t, "", nil).Serve().Connect()
	for arguments, want := range map[string]string{
		harness.Action("shop", "getItem", `"id":9007199254740993`):                                  "GET /items/9007199254740993 ",
		harness.Action("shop", "items_create", `"name":"<é>","price":1.10,"sku":9007199254740993`):  `POST /items {"name":"<é>","price":1.10,"sku":9007199254740993}`,
		harness.Action("shop", "replaceItem", `"id":1,"$body":{"id":2,"due":null}`):                 `PUT /items/1 {"id":2,"due":null}`,
		harness.Action("shop", "listItems", `"limit":"5"`):                                          "GET /items?limit=5 ",
		`{"app_name":"shop","context":"{\"operationId\":\"getItem\",\"id\":7}"}`:                    "GET /items/7 ",
		`{"app_name":"shop","context":{"operationId":"getItem","id":8},"response_projection":null}`: "GET /items/8 ",
	} {
		harness.Equal(t, client.Call("run_action", arguments).Get("response_content").Str, want)
	}
}

func TestProjectionsAndMarkdown(t *testing.T) {
	client := newShop(t, "", answerWith(`{"name":"Shop","email":"shop@example.com","items":[
		{"id":9007199254740993,"name":"lamp","price":150}, {"id":2,"name":"a|b","price":20.5}]}`)).Serve().Connect()
	list := harness.Action("shop", "listItems")
	for expression, want := range map[string]string{
		"{name: name, email: email}": `{"name":"Shop","email":"shop@example.com"}`,
		"items[*].name":              `["lamp","a|b"]`,
		"items[?price > 100]":        `[{"id":9007199254740993,"name":"lamp","price":150}]`,
		"sum(items[*].price)":        `170.5`,
	} {
		harness.Equal(t, client.Call("run_action", projecting(list, expression)).Text, `{"status_code":200,"response_content":`+want+`}`)
	}
	table := client.Call("run_action", harness.With(projecting(list, "items"), `"response_format":"formatted_md"`))
	harness.Contains(t, table.Text, "| id | name | price |", "| 9007199254740993 | lamp | 150 |", `a\|b`)
}

func TestAProjectionThatFailsOnTheDataLosesNothing(t *testing.T) {
	client := newShop(t, "", answerWith(`{"name":"lamp"}`)).Serve().Connect()
	write := client.Call("run_action", projecting(harness.Action("shop", "deleteItem", `"id":1`), "sum(name)"))
	harness.Equal(t, write.Get("response_content").Raw, `{"name":"lamp"}`)
	harness.Equal(t, write.Get("projection_error.code").Str, "invalid_argument")

	read := client.Fail("invalid_argument", "run_action", projecting(harness.Action("shop", "listItems"), "sum(name)"))
	again := client.Call("read_result", `{"result_id":`+read.Get("result_id").Raw+`,"response_projection":"name"}`)
	harness.Equal(t, again.Text, `{"response_content":"lamp"}`)
}

func TestBadCallsAreRefusedBeforeAnythingIsSent(t *testing.T) {
	s := newShop(t, "", nil)
	client := s.Serve().Connect()

	harness.Equal(t, client.Fail("not_found", "run_action", harness.Action("shoop", "getItem")).Get("error.suggestions").Raw, `["shop"]`)
	harness.Equal(t, client.Fail("not_found", "run_action", harness.Action("shop", "listItem")).Get("error.suggestions.0").Str, "listItems")
	client.Fail("permission_denied", "read_action", harness.Action("shop", "deleteItem", `"id":1`))

	all := client.Fail("invalid_argument", "run_action", projecting(harness.Action("shop", "items_create", `"nmae":"x"`, `"price":"dear"`), "items[?"))
	harness.Contains(t, all.Get("error.problems.#.field").Raw, `"nmae"`, `"name"`, `"price"`, `"response_projection"`)
	for arguments, field := range map[string]string{
		`{"context":{"operationId":"getItem"}}`:                                      "app_name",
		`{"app_name":"shop","context":{"id":1}}`:                                     "context.operationId",
		`{"app_name":"shop","context":"not JSON"}`:                                   "context",
		harness.With(harness.Action("shop", "listItems"), `"response_format":"xml"`): "response_format",
		harness.With(harness.Action("shop", "listItems"), `"projection":"items"`):    "projection",
	} {
		harness.Equal(t, client.Fail("invalid_argument", "run_action", arguments).Get("error.field").Str, field)
	}
	harness.Equal(t, len(s.received()), 0)
}

func TestAnUpstreamErrorKeepsItsBody(t *testing.T) {
	client := newShop(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		answerWith(`{"reason":"no such item"}`)(w, r)
	}).Serve().Connect()
	failed := client.Fail("upstream_error", "run_action", projecting(harness.Action("shop", "getItem", `"id":1`), "name"))
	harness.Equal(t, failed.Get("status_code").Int(), http.StatusNotFound)
	harness.Equal(t, failed.Get("response_content").Raw, `{"reason":"no such item"}`)
}

func TestSecretsGoOnlyWhereTheyBelong(t *testing.T) {
	client := newShop(t, "", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		w.Header().Set("Link", "<http://example.com/?token="+url.QueryEscape(token)+`>; rel="next"`)
		answerWith(fmt.Sprintf(`{"right":%t,"headers":%q,"escaped":"%s"}`,
			token == shopToken, fmt.Sprint(r.Header), strings.ReplaceAll(token, "/", `\/`)))(w, r)
	}).Serve().Connect()
	echoed := client.Call("run_action", harness.Action("shop", "listItems"))
	harness.Equal(t, echoed.Get("response_content.right").Bool(), true)
	harness.Equal(t, echoed.Get("response_content.escaped").Str, "[redacted]")
	harness.Lacks(t, echoed.Text, "0123456789", harness.AdminKey)
	// A projection sees only what is left, so it cannot take a secret apart.
	harness.Equal(t, client.Call("run_action", projecting(harness.Action("shop", "listItems"), "reverse(escaped)")).Get("response_content").Str, "]detcader[")
}

func TestBinaryRepliesBecomeMedia(t *testing.T) {
	const content = "\x89PNG\r\n\x1a\n\x00\x01\xff"
	types := []string{"image/png", "audio/wav", "video/mp4"}
	client := newShop(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", types[r.URL.Path[len(r.URL.Path)-1]-'0'])
		_, _ = w.Write([]byte(content))
	}).Serve().Connect()
	for i, at := range []string{`#(type="image").data`, `#(type="audio").data`, `#(type="resource").resource.blob`} {
		result := client.Call("run_action", harness.Action("shop", "getItem", fmt.Sprintf(`"id":%d`, i)))
		harness.Equal(t, result.Raw.Get("content."+at).Str, base64.StdEncoding.EncodeToString([]byte(content)))
		harness.Contains(t, result.Raw.Get("content.1").Raw, types[i])
	}
}

func numbered(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":%d,"name":"item number %d"}`, i, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestALargeResultIsStoredAndPaged(t *testing.T) {
	const limit = 4096
	s := newShop(t, fmt.Sprintf("limits: {result_bytes: %d}\n", limit), answerWith(numbered(500)))
	client := s.Serve().Connect()
	stored := client.Call("run_action", harness.Action("shop", "listItems"))
	harness.Equal(t, len(stored.Text) <= limit && stored.Get("truncated").Bool(), true)
	harness.Equal(t, int(stored.Get("total_bytes").Int()), len(numbered(500)))
	harness.Equal(t, stored.Get("preview.0.name").Str, "item number 0")

	var items []string
	for offset := "0"; offset != ""; {
		page := client.Call("read_result", fmt.Sprintf(`{"result_id":%s,"offset":%s}`, stored.Get("result_id").Raw, offset))
		harness.Equal(t, len(page.Text) <= limit, true)
		items, offset = append(items, strings.Trim(page.Get("response_content").Raw, "[]")), page.Get("next_offset").Raw
	}
	harness.Equal(t, "["+strings.Join(items, ",")+"]", numbered(500))
	client.Fail("not_found", "read_result", `{"result_id":"unknown"}`)

	// The command line is no model, and gets it whole.
	harness.Equal(t, s.Run("call", "shop", "listItems").Get("response_content.#").Int(), 500)
}

func TestSizeLimitsAreRefusedByName(t *testing.T) {
	s := newShop(t, "limits: {upstream_bytes: 2000, request_bytes: 3000}\n", answerWith(numbered(100)))
	server := s.Serve()
	harness.Contains(t, server.Connect().Fail("too_large", "run_action", harness.Action("shop", "listItems")).Text, "limits.upstream_bytes")

	upload := harness.Action("shop", "items_create", `"price":1,"name":"`+strings.Repeat("x", 200000)+`"`)
	response := server.Do(http.MethodPost, "/mcp", upload, "Authorization", "Bearer "+harness.AdminKey)
	harness.Equal(t, response.Status, http.StatusRequestEntityTooLarge)
	harness.Contains(t, response.Body, "limits.request_bytes")

	stdio := s.Stdio()
	harness.Contains(t, stdio.Fail("too_large", "run_action", upload).Text, "limits.request_bytes")
	stdio.Call("get_instructions", "{}")
}

func TestATenMegabyteUploadPasses(t *testing.T) {
	s := newShop(t, "", answerWith(`{}`))
	name := strings.Repeat("0123456789", 1<<20)
	s.Serve().Connect().Call("run_action", harness.Action("shop", "items_create", `"name":"`+name+`","price":1`))
	harness.Equal(t, s.received()[0] == `POST /items {"name":"`+name+`","price":1}`, true)
}

func TestAHungUpstreamTimesOutAndIsHungUpOn(t *testing.T) {
	hungUp := make(chan string, 10)
	s := newShop(t, "    timeout: 5s\n", func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		hungUp <- r.Method
	})
	client := s.Serve().Connect()
	client.Fail("timeout", "run_action", harness.Action("shop", "listItems"))
	harness.Equal(t, <-hungUp, http.MethodGet)
	client.Fail("outcome_unknown", "run_action", harness.Action("shop", "deleteItem", `"id":1`))
	harness.Equal(t, <-hungUp, http.MethodDelete)
	harness.Equal(t, len(s.received()), 2)
}

func TestACancelledCallCancelsItsRequest(t *testing.T) {
	arrived, hungUp := make(chan bool), make(chan bool)
	s := newShop(t, "    timeout: 1h\n", func(_ http.ResponseWriter, r *http.Request) {
		arrived <- true
		<-r.Context().Done()
		hungUp <- true
	})
	server := s.Serve()
	busy := server.Connect()
	for _, client := range []*harness.Client{server.Connect(), busy, s.Stdio().Client} {
		busy.Call("search_actions", "{}") // a session's next call takes a shorter way
		go func() {
			_, _ = client.TryRequest("7", "tools/call", `{"name":"run_action","arguments":`+harness.Action("shop", "listItems")+`}`)
		}()
		<-arrived
		client.Notify("notifications/cancelled", `{"requestId":7}`)
		<-hungUp
	}
}

func TestABusySessionIsAnsweredAsANewOneIs(t *testing.T) {
	s := newShop(t, "", nil)
	s.Write("agents/default.yaml", "tools: {read_action: false}")
	server := s.Serve()
	busy, list := server.Connect(), harness.Action("shop", "listItems")
	message := func(id, tool, rest string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `"` + rest + `}}`
	}
	post := func(c *harness.Client, method, body string, headers ...string) string {
		response := server.Do(method, "/mcp", body, append([]string{"Authorization", "Bearer " + harness.AdminKey, "Mcp-Session-Id", c.Session}, headers...)...)
		return fmt.Sprint(response.Status, response.Header.Get("Content-Type"), response.Body)
	}
	for _, c := range [][]string{
		{message("1", "run_action", `,"arguments":`+list)},
		{message(`"é"`, "run_action", `,"_meta":{"progressToken":2,"a/b":1},"arguments":`+list)},
		{message("9007199254740993", "run_action", `,"arguments":{"app_name":"shoe"}`)},
		{message("1", "read_action", `,"arguments":`+list)},
		{message("1", "search_actions", "")},
		{message("null", "run_action", `,"arguments":`+list)},
		{message("1", "run_action", `,"name":"list_actions","arguments":{}`)},
		{message("1", "run_action", `,"arguments":`+list) + "x"},
		{message("1", "run_action", `,"arguments":`+list), "Content-Type", "text/plain"},
		{message("1", "run_action", `,"arguments":`+list), "Mcp-Protocol-Version", "1999-01-01"},
	} {
		want := post(server.Connect(), http.MethodPost, c[0], c[1:]...)
		busy.Call("search_actions", "{}")
		harness.Equal(t, post(busy, http.MethodPost, c[0], c[1:]...), want)
	}
	post(busy, http.MethodDelete, "")
	harness.Contains(t, post(busy, http.MethodPost, message("1", "run_action", `,"arguments":`+list)), "404")
}

func TestACallerOverTheRateLimitIsRefused(t *testing.T) {
	s := newShop(t, "limits: {calls_per_minute: 1}\n", nil)
	client := s.Serve().Connect()
	client.Call("run_action", harness.Action("shop", "listItems"))
	harness.Contains(t, client.Fail("rate_limited", "run_action", harness.Action("shop", "listItems")).Text, "limits.calls_per_minute")
	harness.Equal(t, len(s.received()), 1)
}

func TestAnAppIsPaced(t *testing.T) {
	s := newShop(t, "    calls_per_minute: 1\n    timeout: 10s\n", nil)
	client := s.Serve().Connect()
	client.Call("run_action", harness.Action("shop", "listItems"))
	harness.Contains(t, client.Fail("rate_limited", "run_action", harness.Action("shop", "listItems")).Text, "apps.shop.calls_per_minute")
	harness.Equal(t, len(s.received()), 1)
}

func TestAToolsOwnArguments(t *testing.T) {
	client := newShop(t, "", nil).Serve().Connect()
	call := harness.Action("shop", "getItem", `"id":1`)
	client.Call("run_action", harness.With(call, `"response_format":""`, `"customer_execution_context":""`))
	client.Call("search_actions", `{"query":"item","action_type":"","max_results":""}`)
	harness.Contains(t, client.Fail("invalid_argument", "run_action", harness.With(call, `"id":1`)).Get("error.hint").Str, "inside context")
	harness.Lacks(t, client.Fail("invalid_argument", "list_actions", `{"app_name":"shop"}`).Text, "$body")
}

func TestCallSavesAReplyThatIsNotAFile(t *testing.T) {
	s := newShop(t, "", nil)
	s.Run("call", "shop", "getItem", "id=1", "--output", s.Path("reply.txt"))
	harness.Equal(t, s.Read("reply.txt"), "GET /items/1 ")
}
