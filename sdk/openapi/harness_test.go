package openapi_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi"
)

// A service is a loopback server that keeps the requests it gets.
type service struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

type received struct {
	*http.Request
	body string
}

// newService returns a service that has not started. The handler is told how
// many requests came before.
func newService(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, n int)) *service {
	s := &service{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		n := len(s.requests)
		s.requests = append(s.requests, received{r, string(body)})
		s.mu.Unlock()
		if handle != nil {
			handle(w, r, n)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func serve(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, n int)) *service {
	s := newService(t, handle)
	s.Start()
	return s
}

func (s *service) all() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *service) only(t testing.TB) received {
	t.Helper()
	all := s.all()
	if len(all) != 1 {
		t.Fatalf("the service got %d requests, want 1", len(all))
	}
	return all[0]
}

// targets lists what was asked for, such as "/a?page=1 /a?page=2".
func (s *service) targets() string {
	var targets []string
	for _, r := range s.all() {
		targets = append(targets, r.RequestURI)
	}
	return strings.Join(targets, " ")
}

// operation returns a spec with one operation, at a route such as "GET /a".
// fields and top are more members of the operation and the document, in YAML's
// flow style.
func operation(route, fields string, top ...string) string {
	method, path, _ := strings.Cut(route, " ")
	if fields != "" {
		fields = ", " + fields
	}
	return "openapi: 3.2.0\ninfo: {title: Test, version: '1'}\n" + strings.Join(top, "\n") +
		"\npaths:\n  '" + path + "':\n    " + strings.ToLower(method) +
		": {operationId: op, responses: {'200': {description: OK}}" + fields + "}\n"
}

// An app is a connector for a spec with one action.
type app struct {
	*openapi.Connector
	action sdk.Action
}

type option func(*openapi.Connector, *sdk.Config)

func noRetries(_ *openapi.Connector, c *sdk.Config) { c.Upstream.Retries = new(0) }

func limit(bytes int64) option {
	return func(_ *openapi.Connector, c *sdk.Config) { c.ReplyLimit = bytes }
}

func newApp(t testing.TB, spec, baseURL string, options ...option) app {
	t.Helper()
	c := &openapi.Connector{FS: fstest.MapFS{"api.yaml": {Data: []byte(spec)}}, Root: "api.yaml"}
	config := sdk.Config{App: "test"}
	config.Upstream.BaseURL = baseURL
	for _, apply := range options {
		apply(c, &config)
	}
	if err := c.Configure(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	manifest, err := c.Describe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(manifest.Actions) != 1 {
		t.Fatalf("got %d actions, want 1; skipped: %v", len(manifest.Actions), manifest.Skipped)
	}
	return app{c, manifest.Actions[0]}
}

// newCall binds a JSON object of parameters by name, and "$body" and "$pages".
func (a app) newCall(t testing.TB, arguments string) *sdk.Call {
	t.Helper()
	call := &sdk.Call{ID: "call-1", Action: a.action.ID, Plan: a.action.Plan, ReadOnly: a.action.ReadOnly}
	for key, v := range gjson.Parse(cmp.Or(arguments, "{}")).ForEach {
		i := slices.IndexFunc(a.action.Params, func(p sdk.Param) bool { return p.Name == key.Str })
		switch {
		case key.Str == "$body":
			call.Input = sdk.JSON(v.Raw)
		case key.Str == "$pages":
			call.Pages = int(v.Int())
		case i < 0:
			t.Fatalf("the action has no parameter %q", key.Str)
		default:
			call.Params = append(call.Params, sdk.Value{In: a.action.Params[i].In, Name: key.Str, Value: sdk.JSON(v.Raw)})
		}
	}
	return call
}

func (a app) try(ctx context.Context, t testing.TB, arguments string, credentials ...sdk.Credential) (*sdk.Result, error) {
	t.Helper()
	call := a.newCall(t, arguments)
	call.Credentials = credentials
	return a.Call(ctx, call)
}

func (a app) run(t testing.TB, arguments string, credentials ...sdk.Credential) *sdk.Result {
	t.Helper()
	result, err := a.try(t.Context(), t, arguments, credentials...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// sent returns the request that a spec and arguments make.
func sent(t *testing.T, spec, arguments string) received {
	t.Helper()
	s := serve(t, nil)
	newApp(t, spec, s.URL).run(t, arguments)
	return s.only(t)
}

// refused checks that arguments are rejected before anything is sent.
func refused(t *testing.T, spec, arguments, mention string) {
	t.Helper()
	s := serve(t, nil)
	_, err := newApp(t, spec, s.URL).try(t.Context(), t, arguments)
	if got := s.targets(); got != "" {
		t.Fatalf("%s was sent as %s", arguments, got)
	}
	wantError(t, err, sdk.CodeInvalidArgument, mention)
}

// wantError checks an error's code, and that its message or hint has each mention.
func wantError(t testing.TB, err error, code sdk.Code, mentions ...string) {
	t.Helper()
	e, ok := errors.AsType[*sdk.Error](err)
	if !ok || e.Code != code {
		t.Fatalf("got error %#v, want code %s", err, code)
	}
	for _, mention := range mentions {
		if !strings.Contains(e.Message+" "+e.Hint, mention) {
			t.Errorf("error %q with hint %q does not mention %q", e.Message, e.Hint, mention)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func writeJSON(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}

// hangUp drops the connection without a reply.
func hangUp() { panic(http.ErrAbortHandler) }
