package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

func FuzzLoad(f *testing.F) {
	f.Add("export A='x y' # note\r\nB=p#w", "apps:\n  a: {mcp: {command: [x, '${A}']}, auth: [{type: oauth2}], actions: {'*': {rating: 2}}}\noidc: {issuer: 'https://a'}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, variables, settings string) {
		for name, text := range map[string]string{workspace.EnvFile: variables, workspace.SettingsFile: settings} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if w, err := workspace.Load(dir); err == nil && (w.Limits.ResultBytes < 1024 || w.Limits.RequestBytes < 1024) {
			t.Errorf("limits that serve nothing were accepted: %+v", w.Limits)
		}
	})
}
