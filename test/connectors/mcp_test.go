package connectors_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

const widgetType = "text/html;profile=mcp-app"

func says(text func(mcp.CallToolRequest) string) server.ToolHandlerFunc {
	return func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(text(r)), nil
	}
}

func fingerprint(texts ...string) string {
	return fmt.Sprintf("sum %.8x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}

// serveStdio has one tool, which tells how the process was started.
func serveStdio() {
	s := server.NewMCPServer("local", "1")
	s.AddTool(mcp.NewTool("get_start"), says(func(mcp.CallToolRequest) string {
		data, _ := os.ReadFile("data.txt")
		return fingerprint(append([]string{string(data), os.Getenv("API_KEY")}, os.Args[1:]...)...)
	}))
	_ = server.ServeStdio(s)
}

// A remote is an MCP server over HTTP that can go down.
type remote struct {
	*server.MCPServer
	listener *httptest.Server
	url      string
	handler  atomic.Pointer[server.StreamableHTTPServer]
}

func newRemote(t *testing.T) *remote {
	r := &remote{MCPServer: server.NewMCPServer("notes", "1", server.WithToolCapabilities(true))}
	r.AddTool(mcp.NewTool("get_note", mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("id", mcp.Required())),
		says(func(r mcp.CallToolRequest) string { return "note " + r.GetString("id", "") }))
	r.start()
	r.listener = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		handler := r.handler.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, request)
	}))
	r.url = r.listener.URL + "/mcp"
	t.Cleanup(func() { r.stop(); r.listener.Close() })
	return r
}

func (r *remote) start() { r.handler.Store(server.NewStreamableHTTPServer(r.MCPServer)) }
func (r *remote) stop()  { r.handler.Store(nil); r.listener.CloseClientConnections() }

func (r *remote) gateway(t *testing.T, more string) *harness.Client {
	return harness.NewWorkspace(t, harness.Files{"patchbay.yaml": fmt.Sprintf("apps:\n  notes:\n    mcp: {url: %s}\n%s", r.url, more)}).Serve().Connect()
}

func TestAServerChangesItsTools(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.AddTool(mcp.NewTool("delete_note"), says(func(mcp.CallToolRequest) string { return "deleted" }))
	client := r.gateway(t, "")
	client.Call("read_action", harness.Action("notes", "get_note", `"id":"1"`))
	client.Fail("permission_denied", "read_action", harness.Action("notes", "delete_note"))

	r.DeleteTools("delete_note")
	r.AddTool(mcp.NewTool("get_note", mcp.WithString("title", mcp.Required())), says(func(mcp.CallToolRequest) string { return "by title" }))
	harness.Eventually(t, "the new schema is in use", func() bool {
		return client.Try("run_action", harness.Action("notes", "get_note", `"title":"a"`)).Get("response_content").Str == "by title"
	})
	harness.Contains(t, client.Fail("invalid_argument", "run_action", harness.Action("notes", "get_note", `"id":"1"`)).Text, "title")
	harness.Contains(t, client.Fail("not_found", "run_action", harness.Action("notes", "delete_note")).Text, "delete_note")
	harness.Lacks(t, client.Call("search_actions", `{"query":"delete a note"}`).Text, "delete_note")
}

func TestAServerGoesDownAndComesBack(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.stop()
	client, get := r.gateway(t, ""), harness.Action("notes", "get_note", `"id":"1"`)
	for range 2 { // It is down at the gateway's start, and again later.
		harness.Contains(t, client.Fail("unavailable", "run_action", get).Text, r.listener.URL)
		r.start()
		harness.Eventually(t, "it is used again", func() bool { return client.Try("run_action", get).Get("response_content").Str == "note 1" })
		r.stop()
	}
}

func TestAListedToolKeepsItsWidget(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	board := mcp.NewTool("show_board")
	board.Meta = mcp.NewMetaFromMap(map[string]any{"ui": map[string]any{"resourceUri": "ui://notes/board"}})
	r.AddTool(board, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := mcp.NewToolResultStructured(map[string]int{"notes": 2}, "Two notes are pinned.")
		result.Meta = mcp.NewMetaFromMap(map[string]any{"layout": "grid"})
		return result, nil
	})
	r.AddResource(mcp.NewResource("ui://notes/board", "board"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{
			URI: "ui://notes/board", MIMEType: widgetType, Text: "<p>board</p>", Meta: map[string]any{"ui": map[string]any{"prefersBorder": true}},
		}}, nil
	})
	client := r.gateway(t, "    list_tools: [show_board]\n")

	listed := client.Request("tools/list", "{}").Get(`result.tools.#(name=="notes_show_board")`)
	widget := client.Request("resources/read", `{"uri":`+listed.Get("_meta.ui.resourceUri").Raw+`}`).Get("result.contents.0")
	harness.Equal(t, widget.Get("mimeType").Str, widgetType)
	harness.Equal(t, widget.Get("text").Str, "<p>board</p>")
	harness.Equal(t, widget.Get("_meta").Raw, `{"ui":{"prefersBorder":true}}`)

	result := client.Call("notes_show_board", "{}").Raw
	harness.Equal(t, result.Get("structuredContent").Raw, `{"notes":2}`)
	harness.Equal(t, result.Get("_meta.layout").Str, "grid")
	harness.Equal(t, result.Get("content.1.[type,text]").Raw, `["text","Two notes are pinned."]`)
}
