package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/gateway/internal/model"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk"
)

const key = "provider-key-0123456789"

// A script is what a provider answers, in turn: a text, "cut", or an HTTP status.
type script struct {
	answers  []string
	requests []gjson.Result
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	answer := s.answers[min(len(s.requests), len(s.answers)-1)]
	s.requests = append(s.requests, gjson.ParseBytes(body))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After-Ms", "1")
	anthropic := r.URL.Path == "/v1/messages" && r.Header.Get("Anthropic-Version") != ""
	if !anthropic && r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+key {
		answer = "418"
	}
	var status int
	stop := map[bool][2]string{false: {"end_turn", "stop"}, true: {"max_tokens", "length"}}[answer == "cut"]
	switch n, _ := fmt.Sscanf(answer, "%d", &status); {
	case n == 1:
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"some_error","message":"no, not with %s"}}`, key)
	case anthropic:
		fmt.Fprintf(w, `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":%q}],"stop_reason":%q}`, answer, stop[0])
	default:
		fmt.Fprintf(w, `{"id":"c1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":%q}]}`, answer, stop[1])
	}
}

func TestComplete(t *testing.T) {
	const schema = `{"type":"object","required":["id"],"properties":{"id":{"type":"integer"}}}`
	for name, c := range map[string]struct {
		model, schema string
		answers       []string
		// want is the answer, or an error's code; asked is the models that were asked.
		want, asked string
	}{
		"text":                 {"local/best", "", []string{"Hello"}, `"Hello"`, "best"},
		"the only provider":    {"", "", []string{"Hello"}, `"Hello"`, "best"},
		"fenced JSON":          {"local/org/next", schema, []string{"Here:\n```json\n{\"id\": 9007199254740993}\n```"}, `{"id":9007199254740993}`, "org/next"},
		"mended":               {"local/best", schema, []string{`{"id":"x"}`, `{"id":1}`}, `{"id":1}`, "best best"},
		"never fits":           {"local/best", schema, []string{`{}`}, "upstream_error", "best best"},
		"cut short":            {"local/best", "", []string{"cut"}, "too_large", "best"},
		"a limit is waited":    {"local/best", "", []string{"429", "Hello"}, `"Hello"`, "best best"},
		"a lasting limit":      {"local/best", "", []string{"429"}, "rate_limited", "best best best"},
		"a wrong key":          {"local/best", "", []string{"401"}, "upstream_error", "best"},
		"auto falls back":      {"local/auto", "", []string{"529", "529", "529", "Hello"}, `"Hello"`, "best best best org/next"},
		"a named one does not": {"local/best", "", []string{"503"}, "unavailable", "best best best"},
		"unknown":              {"local/bets", "", nil, "not_found", ""},
		"a schema from a file": {"local/best", `{"$ref":"file:///schema.json"}`, nil, "invalid_argument", ""},
	} {
		for _, kind := range []string{workspace.OpenAI, workspace.Anthropic} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				s := &script{answers: c.answers}
				server := httptest.NewServer(s)
				defer server.Close()
				settings := &workspace.Workspace{Settings: workspace.Settings{Providers: map[string]workspace.Provider{
					"local": {Type: kind, BaseURL: server.URL + "/v1", APIKey: key, Models: []string{"best", "org/next"}},
				}}}
				models := &model.Models{Settings: func() *workspace.Workspace { return settings }}

				answer, err := models.Complete(t.Context(), model.Request{Model: c.model, System: "Be brief.", Prompt: "Greet", OutputSchema: sdk.JSON(c.schema)})
				got := string(answer)
				if err != nil {
					got = string(sdk.AsError(err, "").Code)
				}
				var asked []string
				for _, request := range s.requests {
					asked = append(asked, request.Get("model").Str)
					if !strings.Contains(request.Raw, "Be brief.") || !strings.Contains(request.Raw, "Greet") || request.Get("max_tokens").Int() != 4096 ||
						c.schema != "" && kind == workspace.OpenAI && request.Get("response_format.json_schema.schema").Raw != c.schema {
						t.Errorf("the request lacks something: %s", request.Raw)
					}
				}
				if got != c.want || strings.Join(asked, " ") != c.asked || strings.Contains(fmt.Sprint(err), key) {
					t.Errorf("got %s (%v) after asking %q, want %s after %q", got, err, asked, c.want, c.asked)
				}
			})
		}
	}
}
