package spec_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/spec"
	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestFormats(t *testing.T) {
	const text = v30 + "x-base: &base\n  summary: Café\n  operationId: old\npaths:\n  /a:\n    get:\n      <<: *base\n      operationId: new\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, saved := range map[string]string{
		"yaml": text, "bom": "\ufeff" + text, "crlf": strings.ReplaceAll(text, "\n", "\r\n"), "utf-16": utf16,
		"tabs": strings.ReplaceAll(text, "  ", "\t"), "gzip": gzipped(text), "json": asJSON(t, text), "markers": "---\n" + text + "---\n",
	} {
		run(t, []example{{name: name, spec: saved, want: want{"actions.#.[id,summary]": `[["new","Café"]]`, "warnings": ""}}})
	}
	run(t, []example{{name: "repeated key", spec: v30 + "paths:\n  /a: {get: {}}\n  /a: {put: {}}", want: want{"actions.#.id": `["put_a"]`, "warnings.0.line": "5"}}})
}

// A large YAML file is read in batches, which must change nothing.
func TestLargeYAML(t *testing.T) {
	quoted := "x-note: \"" + strings.Repeat("a line\nkey: that is none\n", 8000) + "\"\n"
	for name, text := range map[string]string{"batches": generated(200), "a quote across them": generated(200) + quoted} {
		t.Run(name, func(t *testing.T) {
			text = strings.Replace(text, "schemas/Thing199'", "schemas/Gone'", 1)
			whole, err := compile(t, files{"specs/app.yaml": asJSON(t, "%YAML 1.1\n---\n"+text)}.write(t), sdk.Config{})
			if err != nil {
				t.Fatal(err)
			}
			m, err := compile(t, files{"specs/app.yaml": text}.write(t), sdk.Config{})
			if err != nil {
				t.Fatal(err)
			}
			before, _, _ := strings.Cut(text, "Gone")
			check(t, m, want{"actions.#": "400", "warnings.0.line": fmt.Sprint(1 + strings.Count(before, "\n"))})
			whole.Sources, whole.Warnings = m.Sources, m.Warnings
			if checkSound(t, m) != checkSound(t, whole) {
				t.Error("the manifest differs from that of the file read in one piece")
			}
		})
	}
}

func TestManyFiles(t *testing.T) {
	workspace := files{
		"specs/app/main.yaml":        v30 + "paths:\n  /a: {$ref: 'paths/a%20b.yaml'}\n  /b:\n    get: {$ref: gone.yaml}\n    put: {parameters: [{$ref: '#/paths/~1a/get/parameters/0'}]}",
		"specs/app/paths/a b.yaml":   "get: {parameters: [{$ref: '../shared.json#/q', description: Here.}]}",
		"specs/app/shared.json":      `{"q": {"name": "q", "in": "query", "description": "There.", "schema": {"$ref": "#/s"}}, "s": {"type": "string"}}`,
		"specs/app/notes/draft.yaml": "[",
	}
	expected := want{
		"actions.#.id": `["get_a","put_b"]`, "actions.#.params.0.description": `["Here.","Here."]`, "schemas": `{"s":{"type":"string"}}`,
		"skipped.#.[file,line,operation]": `[["specs/app/main.yaml",6,"get_b"]]`,
	}
	dir := workspace.write(t)
	m, err := compile(t, dir, sdk.Config{Upstream: upstream.Settings{Spec: "specs/app"}})
	if err != nil {
		t.Fatal(err)
	}
	check(t, m, expected)
	const name = "specs/app/shared.json"
	if len(m.Sources) != 3 || m.Sources[filepath.Join(dir, name)] != fmt.Sprintf("%x", sha256.Sum256([]byte(workspace[name]))) {
		t.Errorf("sources are %v", m.Sources)
	}

	embedded := fstest.MapFS{}
	for name, content := range workspace {
		embedded[name] = &fstest.MapFile{Data: []byte(content)}
	}
	for _, root := range []string{"specs/app", "specs/app/main.yaml"} {
		if m, err = spec.Compile(t.Context(), spec.Options{FS: embedded, Root: root}); err != nil {
			t.Fatal(err)
		}
		check(t, m, expected)
	}
}

func TestReferencesAreConfined(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "get: {}")
	}))
	defer server.Close()
	dir := files{"shared/item.yaml": "get: {}", "specs/app.yaml": v30 + "paths:\n  /up: {$ref: ../shared/item.yaml}\n  /link: {$ref: link.yaml}\n" +
		"  /url: {$ref: '" + server.URL + "/specs/item'}\n  /near: {$ref: '" + server.URL + "/specs-private/item'}"}.write(t)
	if err := os.Symlink("../shared/item.yaml", filepath.Join(dir, "specs/link.yaml")); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		allow   []string
		skipped string
	}{{nil, `["/up","/link","/url","/near"]`}, {[]string{filepath.Join(dir, "shared"), server.URL + "/specs"}, `["/link","/near"]`}} {
		m, err := compile(t, dir, sdk.Config{Upstream: upstream.Settings{AllowRefs: c.allow}})
		if err != nil {
			t.Fatal(err)
		}
		check(t, m, want{"skipped.#.operation": c.skipped, "skipped": "~allow_refs"})
		if int(requests.Load()) != i {
			t.Errorf("allowing %v made %d requests", c.allow, requests.Load())
		}
	}
}

func TestOverlays(t *testing.T) {
	run(t, []example{{name: "update, copy and remove", config: sdk.Config{Upstream: upstream.Settings{Overlays: []string{"fix.yaml"}}}, spec: v30 + `paths:
  /a:
    get:
      tags: [one]
      parameters: [{name: x, in: header}, {name: z, in: query, schema: {type: integer, maximum: 9007199254740993, x-a: [{in: header}]}}, {name: y, in: header}]
    delete: {}
    trace: {}`, files: files{"fix.yaml": `overlay: 1.1.0
actions:
- {target: "$.paths['/a'].get", update: {summary: Better., tags: [two]}}
- {target: "$..[?@.in == 'header']", remove: true}
- {target: "$.paths['/a'].delete", copy: "$.paths['/a'].get"}
- {target: "$.paths['/gone']", remove: true}`}, want: want{
		"actions.#.[summary,tags]": `[["Better.",["one","two"]],["Better.",["one","two"]]]`, "sources.@keys.#": "2", "skipped.0.line": "9",
		"actions.0.params.#.schema": `[{"type":"integer","maximum":9007199254740993}]`, "warnings.#.[file,line]": `[["fix.yaml",6]]`,
	}}})
}

func TestUnreadable(t *testing.T) {
	var aliases, fanOut strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for i := range 40 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	fanOut.WriteString(v30 + "x-item: {get: {parameters: [{name: a, in: query, description: " + strings.Repeat("a", 1<<20) + "}]}}\npaths:\n")
	for i := range 1000 {
		fmt.Fprintf(&fanOut, "  /a%d: {$ref: '#/x-item'}\n", i)
	}
	for name, c := range map[string]struct{ text, line, says string }{
		"empty":          {" \n", "1:", "empty"},
		"comments":       {"# soon", "1:", "empty"},
		"html":           {"<!doctype html>", "1:", "HTML"},
		"postman":        {`{"info": {}, "item": []}`, "1:", "Postman"},
		"json schema":    {`{"$schema": "x"}`, "1:", "JSON Schema"},
		"half json":      {"{\n\"openapi\": \"3.0.0\",\n\"pa", "3:", "half written"},
		"half yaml":      {"openapi: 3.0.0\ninfo:", "1:", "half written"},
		"half gzip":      {gzipped(v30)[:30], "1:", "half written"},
		"bad yaml":       {v30 + "paths:\n  a: b: c", "4:", "not valid YAML"},
		"no-break space": {v30 + "paths:\n  a:\u00a0b\n  c: d", "", "not valid YAML"},
		"fence":          {"```yaml\n" + v30, "1:", "Markdown fence"},
		"latin-1":        {v30 + "x: caf\xe9", "3:", "UTF-8"},
		"version":        {"paths: {}\nopenapi: 4.0", "2:", "version 4.0"},
		"nested json":    {strings.Repeat("[", 100000), "1:", "limit of 256"},
		"nested yaml":    {"a: " + strings.Repeat("[", 100000), "1:", "limit of 256"},
		"own alias":      {"a: &a [*a]", "1:", "limit of 256"},
		"alias bomb":     {aliases.String(), "", "limit of 2000000"},
		"gzip bomb":      {strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 1000), "1:", "limit of 128 MiB"},
		"reference bomb": {fanOut.String(), "", "limit of 128 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := compile(t, files{"specs/app.yaml": c.text}.write(t), sdk.Config{})
			if err == nil || !strings.HasPrefix(err.Error(), "specs/app.yaml:"+c.line) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want line %s and %q", err, c.line, c.says)
			}
		})
	}
	_, err := compile(t, files{"specs/app/a.yaml": v30, "specs/app/b.yaml": v30}.write(t), sdk.Config{Upstream: upstream.Settings{Spec: "specs/app"}})
	if err == nil || !strings.Contains(err.Error(), "specs/app/a.yaml, specs/app/b.yaml") {
		t.Errorf("two roots gave %v", err)
	}
}
