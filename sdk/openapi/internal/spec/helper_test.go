package spec_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/spec"
)

const (
	v2  = "swagger: 2.0\nhost: api.example.com\n"
	v30 = "openapi: 3.0.3\nservers: [{url: 'https://api.example.com'}]\n"
	v32 = "openapi: 3.2.0\nservers: [{url: 'https://api.example.com'}]\n"
)

// files maps the names in a workspace to their content.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// compile compiles specs/app.yaml, unless the settings name another spec.
func compile(t testing.TB, dir string, config sdk.Config) (*sdk.Manifest, error) {
	config.Dir, config.Upstream.Spec = dir, filepath.Join(dir, cmp.Or(config.Upstream.Spec, "specs/app.yaml"))
	return spec.Compile(t.Context(), spec.Options{Config: config})
}

// An example is a spec, and what its manifest has at some gjson paths: exactly
// that JSON or, after "~", that text somewhere in it.
type example struct {
	name, spec string
	files      files
	config     sdk.Config
	want       map[string]string
}

func run(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			workspace := files{}
			if e.files != nil {
				workspace = e.files
			}
			if e.spec != "" {
				workspace["specs/app.yaml"] = e.spec
			}
			m, err := compile(t, workspace.write(t), e.config)
			if err != nil {
				t.Fatal(err)
			}
			check(t, m, e.want)
		})
	}
}

func check(t *testing.T, m *sdk.Manifest, want map[string]string) {
	t.Helper()
	text := checkSound(t, m)
	for path, want := range want {
		got := gjson.Get(text, path).Raw
		if part, ok := strings.CutPrefix(want, "~"); ok && !strings.Contains(got, part) || !ok && got != want {
			t.Errorf("%s\n got %s\nwant %s", path, got, want)
		}
	}
}

var reference = regexp.MustCompile(`"#/\$defs/([^"]*)"`)

// checkSound checks what holds for every manifest, and returns it as JSON.
func checkSound(t *testing.T, m *sdk.Manifest) string {
	t.Helper()
	text, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for _, match := range reference.FindAllSubmatch(text, -1) {
		used[string(match[1])] = true
		if m.Schemas[string(match[1])] == nil {
			t.Errorf("%s is not defined", match[0])
		}
	}
	if len(used) != len(m.Schemas) {
		t.Errorf("%d definitions, of which %d are used", len(m.Schemas), len(used))
	}
	ids := map[string]bool{"": true}
	for _, a := range m.Actions {
		if ids[a.ID] || strings.Contains(a.Summary, "\n") {
			t.Errorf("%s has the id %q and the summary %q", a.Route, a.ID, a.Summary)
		}
		ids[a.ID] = true
	}
	return string(text)
}
