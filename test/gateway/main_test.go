// Package gateway_test uses the gateway as its clients and operators do, through
// the real binaries.
package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const shopToken = "shop-token/with+symbols=0123456789"

const shopSpec = `openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /items:
    get:
      operationId: listItems
      summary: List the items for sale
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 100}}
        - {name: shop, in: query, schema: {type: string}}
    post:
      operationId: items_create
      summary: Put an item on sale
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, price]
              properties: {name: {type: string}, price: {type: number}, sku: {type: integer}}
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get: {operationId: getItem, summary: Get one item}
    put:
      operationId: replaceItem
      summary: Replace an item
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {id: {type: integer}, due: {type: string}}}
    delete: {operationId: deleteItem, summary: Take an item off sale, deprecated: true}
`

// A shop is an upstream that notes its requests, and a workspace that has it as
// the app shop.
type shop struct {
	*harness.Workspace
	url string

	mu       sync.Mutex
	requests []string
}

// newShop answers with the handler, or else with the request as text. The
// settings end inside the app's entry, and more is appended.
func newShop(t *testing.T, more string, handler http.HandlerFunc) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := fmt.Sprintf("%s %s %s", r.Method, r.URL.RequestURI(), body)
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		if handler != nil {
			handler(w, r)
		} else {
			_, _ = io.WriteString(w, request)
		}
	}))
	t.Cleanup(upstream.Close)
	s.url = upstream.URL
	s.Workspace = harness.NewWorkspace(t, harness.Files{"specs/Shop.yaml": shopSpec, ".env": "SHOP_TOKEN=" + shopToken})
	s.configure(more)
	return s
}

func (s *shop) configure(more string) {
	s.Write("patchbay.yaml", "apps:\n  shop:\n    base_url: "+s.url+"\n    auth: {type: bearer, token: \"${SHOP_TOKEN}\"}\n"+more)
}

func (s *shop) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func answerWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

// withTestPlugin is the entry of the app probe, to append to settings.
func withTestPlugin() string { return "  probe:\n    plugin: " + harness.Bin("testplugin") + "\n" }

func projecting(arguments, expression string) string {
	return harness.With(arguments, fmt.Sprintf(`"response_projection":%q`, expression))
}
