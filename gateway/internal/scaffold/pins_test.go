package scaffold_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "pin the SDK's present dependencies in the templates")

const repository = "../../.."

// TestPins keeps a plugin's dependencies at the versions that the SDK is tested with.
func TestPins(t *testing.T) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{end}}{{end}}"
	listed := strings.Split(runGo(t, repository, "list", "-deps", "-f", format, "./sdk/..."), "\n")
	modules := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(listed))), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "go: ")
	})
	var sums strings.Builder
	for line := range strings.Lines(read(t, repository, "go.sum")) {
		fields := strings.Fields(line)
		if slices.Contains(modules, fields[0]+" "+strings.TrimSuffix(fields[1], "/go.mod")) {
			sums.WriteString(line)
		}
	}
	version := runGo(t, repository, "list", "-m", "-f", "{{.GoVersion}}")
	requirements := "go " + version + "\nrequire (\n\t" + strings.Join(modules, " // indirect\n\t") + " // indirect\n)\n"

	const folder = repository + "/templates/plugin/"
	for name, want := range map[string]string{"requirements": requirements, "sums": sums.String()} {
		if *update {
			if err := os.WriteFile(folder+name, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if read(t, folder, name) != want {
			t.Errorf("templates/plugin/%s is out of date; run: go generate ./gateway/internal/scaffold", name)
		}
	}
}
