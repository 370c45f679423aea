package agents

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestToolsOfAnMCPServer(t *testing.T) {
	t.Parallel()
	notes := server.NewMCPServer("notes", "1", server.WithToolCapabilities(true))
	offer := func(tool, argument string) {
		notes.AddTool(mcp.NewTool(tool, mcp.WithReadOnlyHintAnnotation(true), mcp.WithString(argument, mcp.Required())),
			func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return mcp.NewToolResultText("the note " + r.GetString(argument, "")), nil
			})
	}
	offer("get_note", "id")
	offer("get_diary", "day")
	var up atomic.Bool
	handler := server.NewStreamableHTTPServer(notes)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	stop := func() { up.Store(false); remote.CloseClientConnections() }
	t.Cleanup(func() { stop(); remote.Close() })

	s := newStage(t, provider.Anthropic, "")
	s.w.Write("patchbay.yaml", strings.Replace(s.w.Read("patchbay.yaml"), "  probe:", fmt.Sprintf("  notes: {mcp: {url: %s/mcp}}\n  probe:", remote.URL), 1))
	const support = `instructions: support is your name.
apps: [notes]
actions: {notes: [get_note]}
read_only: false
tools: {add_skill: false}
policy: [{app: notes, actions: ["delete*"], effect: approve}]
model: local/best
type: process
published: true
`
	s.w.Write("agents/support.yaml", support)
	s.w.Write("agents/needy.yaml", support+"required: {notes: [get_note]}\n")
	s.server = s.w.Serve()
	// call has the model make one call, and returns what it was then told.
	call := func(arguments string) *provider.Request {
		s.scripts.Store("support", then(provider.Call("notes_get_note", arguments)))
		s.has(s.run("support"), "status", "COMPLETED")
		requests := s.requests("support")
		return requests[len(requests)-1]
	}
	answers := func(arguments, text string) func() bool {
		return func() bool { return strings.Contains(call(arguments).Last().Results[0].Text, text) }
	}

	// The server has never been reached.
	h.Contains(t, call(`{"id":"1"}`).System, "unavailable, so you lack their tools: notes")
	h.Contains(t, s.refused("needy"), "the app notes is not available")

	up.Store(true)
	h.Eventually(t, "the server is used", answers(`{"id":"1"}`, "the note 1"))
	told := call(`{"id":"1"}`)
	h.Equal(t, strings.Join(told.ToolNames(), " "), "read_result notes_get_note")
	h.Lacks(t, told.System, "unavailable")

	offer("get_note", "title")
	h.Eventually(t, "the new schema is used", answers(`{"title":"Plans"}`, "the note Plans"))
	h.Contains(t, call(`{"id":"1"}`).Body.Get("tools").Raw, `"title"`)

	stop()
	failed := call(`{"title":"Plans"}`).Last().Results[0]
	h.Equal(t, failed.Failed, true)
	h.Contains(t, failed.Text, "unavailable")
}
