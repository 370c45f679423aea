// Package pm4py runs the process mining library pm4py, as a judge and as a peer.
// PATCHBAY_TEST_PYTHON names an interpreter that has it.
package pm4py

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// Answers returns what pm4py finds in each log, in the order given.
func Answers(t testing.TB, logs ...string) []gjson.Result { return run(t, "answers", logs).Array() }

// Times returns the seconds that pm4py takes for load, statistics and variants,
// and its peak megabytes.
func Times(t testing.TB, log string) gjson.Result { return run(t, "times", []string{log}).Get("0") }

func run(t testing.TB, mode string, logs []string) gjson.Result {
	t.Helper()
	cmd := exec.Command(harness.Python(), append([]string{harness.Root("test", "pm4py", "measure.py"), mode}, logs...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("pm4py: %v; set PATCHBAY_TEST_PYTHON to an interpreter that has it\n%s", err, &stderr)
	}
	return gjson.ParseBytes(output)
}
