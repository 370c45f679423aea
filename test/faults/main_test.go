//go:build linux

// Package faults_test checks what the gateway does when things around it break.
package faults_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func spec(summary string) string {
	operation := func(id string) string {
		return fmt.Sprintf(`{"operationId":%q,"summary":%q,"responses":{"200":{"description":"The mark"}},
			"parameters":[{"name":"mark","in":"path","required":true,"schema":{"type":"string"}}]}`, id, summary)
	}
	return fmt.Sprintf(`{"openapi":"3.0.3","info":{"title":"Marks","version":"1"},"paths":{
		"/marks/{mark}":{"get":%s,"post":%s},"/held/{mark}":{"get":%s}}}`, operation("read"), operation("write"), operation("hold"))
}

// An upstream answers with the mark that it is sent, and counts the writes of each.
type upstream struct {
	url string
	// arrived gets the mark of a held request, if somebody is listening. One is then
	// let go by a value on release.
	arrived chan string
	release chan struct{}

	mu     sync.Mutex
	writes map[string]int
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{writes: map[string]int{}, arrived: make(chan string, 64), release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, mark, _ := strings.Cut(r.URL.Path[1:], "/")
		if r.Method == http.MethodPost {
			u.mu.Lock()
			u.writes[mark]++
			u.mu.Unlock()
		}
		if kind == "held" {
			select {
			case u.arrived <- mark:
			default:
			}
			select {
			case <-u.release:
			case <-r.Context().Done():
			}
		}
		fmt.Fprintf(w, `{"mark":%q,"padding":%q}`, mark, strings.Repeat("x", 100_000*strings.Count(mark, "large")))
	}))
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	u.url = server.URL
	return u
}

func (u *upstream) written(mark string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.writes[mark]
}

// workspace has the apps marks and slow, each with the settings given.
func (u *upstream) workspace(t *testing.T, settings, slow string) *harness.Workspace {
	return harness.NewWorkspace(t, harness.Files{
		"specs/marks.json": spec("Use a mark"), "specs/slow.json": spec("Wait"),
		"patchbay.yaml": fmt.Sprintf("%s\nlimits: {calls_per_minute: 0}\napps:\n  marks: {base_url: %q}\n  slow: {base_url: %[2]q, %s}", settings, u.url, slow),
	})
}

func call(app, action, mark string) string { return harness.Action(app, action, `"mark":"`+mark+`"`) }

func metric(t *testing.T, server *harness.Server, name string) float64 {
	t.Helper()
	body := server.Do(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+harness.AdminKey).Body
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(body)
	if match == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	harness.Must(t, err)
	return value
}

func recorded(w *harness.Workspace, filters ...string) int64 {
	return w.Run(append([]string{"audit", "--count", "--json"}, filters...)...).Get("count").Int()
}
