// Package documents_test uses the app documents through MCP, the command line and the console.
package documents_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestMain(m *testing.M) { harness.Main(m, "documents") }

// workspace has the files in documents/.
func workspace(t testing.TB, settings string, files harness.Files) *harness.Workspace {
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": settings, "documents/.keep": ""})
	for name, content := range files {
		w.Write("documents/"+name, content)
	}
	return w
}

// withModel starts a provider, and returns the settings that name it.
func withModel(t testing.TB) (*provider.Server, string) {
	model := provider.Start(t, provider.InTurn(provider.Fail(400)))
	return model, "providers:\n  local: " + model.Settings(provider.OpenAI, "best") + "\n"
}

// A user calls the app's actions. Arguments are names and values in turn.
type user struct{ *harness.Client }

func newUser(w *harness.Workspace, s *harness.Server, name string, groups ...string) user {
	return user{s.ConnectTo("/mcp", newKey(w, name, groups...))}
}

func newKey(w *harness.Workspace, name string, groups ...string) string {
	args := []string{"key", "create", "--json", "--agent", "default", "--user", name}
	for _, group := range groups {
		args = append(args, "--group", group)
	}
	return w.Run(args...).Get("key").Str
}

func (u user) in(t testing.TB) user { u.T = t; return u }

func call(action string, arguments []any) string {
	var fields []string
	for n := 0; n < len(arguments); n += 2 {
		value, _ := json.Marshal(arguments[n+1])
		fields = append(fields, fmt.Sprintf("%q:%s", arguments[n], value))
	}
	return harness.Action("documents", action, fields...)
}

func (u user) do(action string, arguments ...any) gjson.Result {
	u.T.Helper()
	return u.Call("run_action", call(action, arguments)).Get("response_content")
}

// fail returns the error, which must have the code.
func (u user) fail(code, action string, arguments ...any) string {
	u.T.Helper()
	failure := u.Fail(code, "run_action", call(action, arguments)).Get("error")
	return failure.Get("message").Str + "\n" + failure.Get("hint").Str + "\n" + failure.Get("suggestions").Raw
}

func (u user) text(name string) string {
	u.T.Helper()
	return u.do("read_full_document", "document", name).Get("pages.0.text").Str
}

func (u user) names(arguments ...any) string {
	u.T.Helper()
	return u.do("list_documents", arguments...).Get("documents.#.name").Raw
}

func (u user) sql(name, sql string, arguments ...any) gjson.Result {
	u.T.Helper()
	return u.do("query_spreadsheet", append(arguments, "document", name, "sql", sql)...)
}

func file(name, content string) map[string]string {
	return map[string]string{"filename": name, "content_base64": base64.StdEncoding.EncodeToString([]byte(content))}
}

// cites is a model's answer with one citation.
func cites(answer string, page int, quote string) provider.Reply {
	return provider.Say(fmt.Sprintf(`{"answer":%q,"found":true,"citations":[{"page":%d,"quote":%q}]}`, answer, page, quote))
}

func nothing() provider.Reply {
	return provider.Say(`{"answer":"It does not say.","found":false,"citations":[]}`)
}

func writes(sql string) provider.Reply {
	return provider.Say(fmt.Sprintf(`{"sql":%q,"reason":""}`, sql))
}
