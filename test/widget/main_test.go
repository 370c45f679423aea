// Package widget_test uses the UI tools through the real binary and, with the tag
// integration, renders their results in Chromium.
package widget_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	// hello is the reference's example of show_generative_ui.
	hello = `{"title":"Plan comparison","spec":{"root":"stack","elements":{
		"stack":{"type":"Stack","props":{},"children":["title"]},
		"title":{"type":"Text","props":{"text":"Hello"},"children":[]}}}}`
	// pricing is a template for its example of show_generative_ui_from_template.
	pricing = `{"template_id":"pricing-table","description":"Plans","generative_spec":{"root":"plan",
		"elements":{"plan":{"type":"Text","props":{"text":{"$template":"${/selectedPlan} for ${/terms/seats} in ${/terms/currency}"}}}},
		"state":{"selectedPlan":"free","terms":{"seats":1,"currency":"EUR"}}}}`
	showPricing = `{"template_id":"pricing-table","data":{"selectedPlan":"pro"}}`

	bigID = "9007199254740993"
)

const shopSpec = `openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /data/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {operationId: getData, summary: Get some data}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    post:
      operationId: shipOrder
      summary: Ship an order
      requestBody: {content: {application/json: {schema: {type: object, properties: {note: {type: string}}}}}}
`

// A shop is a workspace with the sample helpdesk, and an app that serves given
// documents and notes the writes that it gets.
type shop struct {
	*harness.Workspace

	mu     sync.Mutex
	writes []string
}

func newShop(t *testing.T, documents map[string]string) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		document, found := documents[strings.TrimPrefix(r.URL.Path, "/data/")]
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.writes, document = append(s.writes, r.URL.Path+" "+string(body)), `{"tracking":`+bigID+`}`
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
			document = `{"reason":"no such document"}`
		}
		_, _ = io.WriteString(w, document)
	}))
	t.Cleanup(api.Close)
	s.Workspace = harness.Helpdesk(t, fmt.Sprintf("  shop: {base_url: %q}\n", api.URL))
	s.Write("specs/shop.yaml", shopSpec)
	return s
}

func (s *shop) received() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(slices.Clone(s.writes), "\n")
}

func getData(name string) string {
	return harness.Action("shop", "getData", fmt.Sprintf(`"name":%q`, name))
}

// orders is a list of n objects.
func orders(n int) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"item":"Crate %d","total":%d,"status":%q}`, i+1, i+1, (i*37)%101, []string{"paid", "pending", "failed"}[i%3])
	}
	return "[" + strings.Join(rows, ",") + "]"
}
