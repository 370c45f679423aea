package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// modernCall is a call in protocol 2026-07-28, which needs no session.
func modernCall(server *harness.Server, path string, headers ...string) harness.Response {
	return server.Do(http.MethodPost, path, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_action",
		"arguments":`+harness.Action("shop", "getItem", `"id":1`)+`,
		"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
		append([]string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "run_action"}, headers...)...)
}

func TestWhoGetsIn(t *testing.T) {
	s := newShop(t, "public_url: https://gateway.example.com\nallowed_origins: [https://chat.example.com]\n", nil)
	// The second server relays to the first, and must be no different.
	for _, server := range []*harness.Server{s.Serve(), s.Serve()} {
		key := func(headers ...string) []string { return append(headers, "Authorization", "Bearer "+harness.AdminKey) }
		for _, c := range []struct {
			headers []string
			want    int
		}{
			{key(), http.StatusOK},
			{[]string{"apigene-api-key", harness.AdminKey}, http.StatusOK},
			{nil, http.StatusUnauthorized},
			{[]string{"Authorization", "Bearer wrong"}, http.StatusUnauthorized},
			{[]string{"Authorization", "Bearer mine", "Patchbay-Front", `{"address":"x:1","admin_key":"mine"}`}, http.StatusUnauthorized},
			{key("Host", "rebound.example.com"), http.StatusForbidden},
			{key("Host", "gateway.example.com"), http.StatusOK},
			{key("Origin", "https://other.example.com"), http.StatusForbidden},
			{key("Origin", "http://localhost.example.com"), http.StatusForbidden},
			{key("Origin", "null"), http.StatusForbidden},
			{key("Origin", server.URL), http.StatusOK},
			{key("Origin", "https://gateway.example.com"), http.StatusOK},
			{key("Origin", "https://chat.example.com"), http.StatusOK},
		} {
			response := modernCall(server, "/mcp", c.headers...)
			if sent := strings.Contains(response.Body, "GET /items/1"); response.Status != c.want || sent != (c.want == http.StatusOK) {
				t.Errorf("%q: got %d, want %d: %s", c.headers, response.Status, c.want, response.Body)
			}
		}
		harness.Equal(t, server.Do(http.MethodPost, "/mcp", strings.Repeat(" ", 200_000)).Status, http.StatusUnauthorized)
		harness.Equal(t, modernCall(server, "/agent/unknown/mcp", key()...).Status, http.StatusNotFound)
		harness.Equal(t, server.Do(http.MethodPost, "/control/status", "{}", key()...).Status, http.StatusNotFound)

		preflight := server.Do(http.MethodOptions, "/mcp", "", "Origin", "https://chat.example.com")
		harness.Equal(t, preflight.Header.Get("Access-Control-Allow-Origin"), "https://chat.example.com")
		harness.Equal(t, server.Do(http.MethodGet, "/healthz", "").Status, http.StatusOK)
		harness.Equal(t, gjson.Get(server.Do(http.MethodGet, "/readyz", "").Body, "[actions,embedding_pending]").Raw, "[5,0]")
	}
}

func TestClientsWithTheSameIDGetTheirOwnResults(t *testing.T) {
	const clients = 4
	var together sync.WaitGroup
	together.Add(clients)
	s := newShop(t, "", func(w http.ResponseWriter, r *http.Request) {
		together.Done()
		together.Wait()
		fmt.Fprint(w, r.URL.Path)
	})
	server := s.Serve()
	var calls sync.WaitGroup
	for i, client := range [clients]*harness.Client{server.Connect(), server.Connect(), s.Stdio().Client, s.Stdio().Client} {
		calls.Go(func() {
			const id = "9007199254740993"
			response, err := client.TryRequest(id, "tools/call", `{"name":"run_action","arguments":`+harness.Action("shop", "getItem", fmt.Sprintf(`"id":%d`, i))+`}`)
			harness.Equal(t, err, nil)
			harness.Equal(t, response.Get("id").Raw, id)
			harness.Equal(t, harness.ResultOf(response).Get("response_content").Str, fmt.Sprintf("/items/%d", i))
		})
	}
	calls.Wait()
}
