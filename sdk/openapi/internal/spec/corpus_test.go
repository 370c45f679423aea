//go:build corpus

package spec_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/spec"
)

var (
	data = flag.String("data", "", "a folder whose specs, specs-original and oas-examples hold specs")
	dump = flag.String("dump", "", "a folder to write each manifest to")
)

// TestCorpus checks that real specs compile to sound manifests.
func TestCorpus(t *testing.T) {
	var names []string
	for _, pattern := range []string{"specs/*.gz", "specs-original/*.json", "specs-original/*.yaml", "oas-examples/*/*.yaml", "oas-examples/*/*/*.*", "oas-examples/*/*/*/*.*"} {
		found, _ := filepath.Glob(filepath.Join(*data, pattern))
		names = append(names, found...)
	}
	if len(names) == 0 {
		t.Fatal("no specs under -data")
	}
	for _, name := range names {
		relative, _ := filepath.Rel(*data, name)
		t.Run(relative, func(t *testing.T) {
			config := sdk.Config{Dir: *data, Auth: []sdk.Credential{{Type: sdk.Bearer}}}
			config.Upstream.Spec = name
			m, err := spec.Compile(t.Context(), spec.Options{Config: config})
			if err != nil {
				t.Fatal(err)
			}
			checkSound(t, m)
			if *dump != "" {
				text, _ := json.Marshal(m)
				if err := os.WriteFile(filepath.Join(*dump, strings.ReplaceAll(relative, "/", "_")+".json"), text, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
