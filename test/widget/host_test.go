//go:build integration

package widget_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/browser"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

// defaultPolicy is what the MCP Apps specification has hosts enforce.
const defaultPolicy = "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
	"img-src 'self' data:; media-src 'self' data:; connect-src 'none'"

const pageHead = `<!doctype html><html lang="en"><title>Host</title><style>body{margin:0} iframe{display:block;width:100%;border:0}</style>`

// hostScript needs the widget's own node_modules.
var hostScript = sync.OnceValues(func() ([]byte, error) {
	file := filepath.Join(harness.Bin(""), "test-host.js")
	bundle := exec.Command("npm", "run", "--silent", "test-host", "--", "--file", file)
	bundle.Dir = harness.Root("templates", "widget")
	if output, err := bundle.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("bundle the host, after npm ci in templates/widget: %w\n%s", err, output)
	}
	return os.ReadFile(file)
})

// A host is a page with the official AppBridge, connected to a gateway.
type host struct {
	*browser.Page
	t      *testing.T
	widget *browser.Document
}

func newHost(t *testing.T, server *harness.Server, path string) *host {
	t.Helper()
	script, err := hostScript()
	harness.Must(t, err)
	gateway, err := url.Parse(server.URL + path)
	harness.Must(t, err)

	var frame atomic.Pointer[[]byte]
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, pageHead+`<body><script src="/host.js"></script>`)
	})
	mux.HandleFunc("/host.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		_, _ = w.Write(script)
	})
	mux.HandleFunc("PUT /frame", func(_ http.ResponseWriter, r *http.Request) {
		page, _ := io.ReadAll(r.Body)
		frame.Store(&page)
	})
	mux.HandleFunc("GET /frame", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", defaultPolicy)
		_, _ = w.Write(*frame.Load())
	})
	mux.Handle("/mcp", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		// The server closes a body once the answer begins, which would abort the forwarding.
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
		r.Out.URL, r.Out.Host = gateway, ""
		r.Out.Header.Set("Authorization", "Bearer "+harness.AdminKey)
	}})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)

	page := browser.Open(t, site.URL)
	page.Resize(820, 400)
	return &host{page, t, page.Frame()}
}

// call shows a tool's result, and waits for the texts.
func (h *host) call(tool, arguments string, texts ...string) {
	h.t.Helper()
	h.Eval(fmt.Sprintf("host.call(%q, %s)", tool, arguments))
	h.widget.WaitText(texts...)
}

// inspect checks, in both themes, that the widget is accessible and that its
// frame fits it.
func (h *host) inspect(name string) {
	h.t.Helper()
	for _, theme := range []string{"dark", "light"} {
		h.Eval(fmt.Sprintf("host.setTheme(%q)", theme))
		h.widget.Wait(fmt.Sprintf("getComputedStyle(document.body).colorScheme == %q", theme))
		h.widget.Wait("Math.abs(innerHeight - document.body.offsetHeight) <= 1 && document.documentElement.scrollWidth <= innerWidth")
		h.widget.Accessible()
		h.Screenshot(name + "-" + theme)
	}
}
