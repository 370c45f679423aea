package connectors_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestAddAFileAndReplaceIt(t *testing.T) {
	t.Parallel()
	from := harness.NewWorkspace(t, harness.Files{
		"openapi.yaml": pets,
		"next.json":    `{"openapi":"3.0.0","paths":{"/v2/pets":{"get":{"operationId":"listPets"}}}}`,
		"broken.yaml":  "openapi: 3.1.0\npaths:\n  /a: {get: [}\n",
	})
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": "# Ours.\napps:\n"})
	added := w.Run("add", from.Path("openapi.yaml"), "--base-url", listen(t, echo))
	harness.Contains(t, added.String(), "specs/pet-shop.yaml", "3 actions", "api_key")
	harness.Contains(t, w.Read("patchbay.yaml"), "# Ours.")
	harness.Equal(t, call(w, "pet-shop", "listPets"), "GET /pets")

	refuse(w, []string{"add", from.Path("next.json"), "--name", "Pet-Shop"}, "already an app", "--replace")
	refuse(w, []string{"add", from.Path("broken.yaml")}, "broken.yaml:", "Nothing was added")
	refuse(w, []string{"add", from.Path("broken.yaml"), "--name", "pet-shop", "--replace"}, "Nothing was added")
	refuse(w, []string{"add", from.Path("next.json"), "--name", "../up"}, "--name")
	refuse(w, []string{"add", from.Path("next.json"), "--base-url", "example.com"}, "--base-url")
	refuse(w, []string{"add", from.Path("missing.yaml")}, "missing.yaml")

	w.Run("add", from.Path("next.json"), "--name", "pet-shop", "--replace")
	harness.Equal(t, call(w, "pet-shop", "listPets"), "GET /v2/pets")
	harness.Lacks(t, contents(w), "specs/pet-shop.yaml")
}

func TestAddSeveralFiles(t *testing.T) {
	t.Parallel()
	from := harness.NewWorkspace(t, harness.Files{
		"zoo/api.yaml":        "openapi: 3.0.0\ninfo: {title: Zoo}\npaths: {/pets: {$ref: paths/pets.yaml}}",
		"zoo/paths/pets.yaml": "get: {operationId: listPets, parameters: [{$ref: '../limit.yaml'}]}",
		"zoo/limit.yaml":      "{name: limit, in: query, schema: {type: integer}}",
		"zoo/notes.txt":       "not part of the spec",
	})
	for _, source := range []string{"zoo", "zoo/api.yaml"} {
		w := harness.NewWorkspace(t, nil)
		w.Run("add", from.Path(source), "--base-url", listen(t, echo))
		harness.Equal(t, call(w, "zoo", "listPets", "limit=2"), "GET /pets?limit=2")
		harness.Lacks(t, contents(w), "notes.txt")
	}
}

func TestAddAURLWithARelativeServer(t *testing.T) {
	t.Parallel()
	const paths = `"paths":{"/pets":{"get":{"operationId":"listPets"}}}}`
	for spec, want := range map[string]string{
		`{"openapi":"3.0.0","servers":[{"url":"/api/v1"}],`: "GET /api/v1/pets",
		`{"openapi":"3.0.0","servers":[{"url":"v2"}],`:      "GET /docs/v2/pets",
		`{"openapi":"3.0.0","servers":[{"url":"../v3"}],`:   "GET /v3/pets",
		`{"swagger":"2.0","basePath":"/api",`:               "GET /api/pets",
		`{"openapi":"3.0.0",`:                               "GET /pets",
	} {
		url := listen(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/docs/shop.json" {
				_, _ = io.WriteString(w, spec+paths)
			} else {
				echo(w, r)
			}
		})
		w := harness.NewWorkspace(t, nil)
		w.Run("add", url+"/docs/shop.json?key=private")
		harness.Equal(t, call(w, "shop", "listPets"), want)
		harness.Lacks(t, contents(w), "private")
	}
}

func TestAddToAnEntryThatExists(t *testing.T) {
	t.Parallel()
	spec := harness.NewWorkspace(t, harness.Files{"pets.yaml": pets}).Path("pets.yaml")
	settings := fmt.Sprintf("apps:\n  Pets:\n    base_url: %s\n    pin: {shop: north}\n  tools:\n    mcp: {command: [none]}\n", listen(t, echo))
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": settings})
	refuse(w, []string{"add", spec, "--base-url", "http://127.0.0.1:1"}, "apps.Pets.base_url")
	refuse(w, []string{"add", spec, "--name", "tools", "--replace"}, "already an app")
	w.Run("add", spec)
	harness.Equal(t, w.Read("patchbay.yaml"), settings)
	harness.Equal(t, call(w, "pets", "listPets"), "GET /pets?shop=north")
}

func TestAddADesktopClientsServers(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	harness.Must(t, err)
	remote := newRemote(t)
	servers := fmt.Sprintf(`{
		// Editors allow comments.
		"mcpServers": {
			"My Notes": {
				"command": %q,
				"args": ["./data.txt", 8080, "--api-key", "secret-1", "--token=secret-2", "postgres://app:secret-3@127.0.0.1/db", "${workspaceFolder}"],
				"env": {%q: true, "API_KEY": "secret-4 $x #\\"},
			},
			"remote": {"url": "%s?key=secret-5", "headers": {"Authorization": "Bearer secret-6"}},
			"off": {"command": "none", "disabled": true},
			"gateway": {"command": "/usr/bin/patchbay", "args": ["serve", "--stdio"]},
		}}`, self, serverVariable, remote.url)
	from := harness.NewWorkspace(t, harness.Files{".cursor/mcp.json": "\ufeff" + strings.ReplaceAll(servers, "\n", "\r\n"), "data.txt": "in the project"})
	w := harness.NewWorkspace(t, nil)
	refuse(w, []string{"add", from.Path(".cursor/mcp.json"), "--name", "notes"}, "are for a spec")
	refuse(w, []string{"add", listen(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, servers) })}, "would run on this machine")

	harness.Contains(t, w.Run("add", from.Path(".cursor/mcp.json")).String(), "Left out off", "Left out gateway", "2 apps")
	harness.Lacks(t, w.Read("patchbay.yaml"), "secret-")
	harness.Contains(t, w.Read(".gitignore"), ".env")
	harness.Equal(t, call(w, "remote", "get_note", "id=1"), "note 1")
	// The gateway would redact the secrets themselves.
	harness.Equal(t, call(w, "my-notes", "get_start"), fingerprint("in the project", `secret-4 $x #\`,
		"./data.txt", "8080", "--api-key", "secret-1", "--token=secret-2", "postgres://app:secret-3@127.0.0.1/db", from.Dir))

	refuse(w, []string{"add", from.Path(".cursor/mcp.json")}, "already an app", "no server to add")
	from.Write("cut.json", servers[:80])
	refuse(w, []string{"add", from.Path("cut.json")}, "cut.json", "line")
}
