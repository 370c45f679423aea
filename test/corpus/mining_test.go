//go:build corpus

package corpus

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/pm4py"
)

// A known answer is from an independent script, and holds for every form of a log.
type known struct {
	// from and to begin the names of a sequence's activities.
	from, to string
	// figures are the cases, events, variants and sequences, the mean and median
	// case duration, and the sequence's count and mean wait.
	figures []float64
}

func knownAnswers() map[string]known {
	return map[string]known{
		"running-example": {"check ticket", "decide", []float64{6, 42, 6, 16, 966_890, 815_940, 6, 181_960}},
		"receipt":         {"T04", "T05", []float64{1434, 8577, 116, 99, 467_263.915, 2868.583, 1177, 55_643.557}},
		"sepsis":          {"Leucocytes", "CRP", []float64{1050, 15_214, 846, 115, 2_459_751.083, 461_668.5, 1778, 20_649.01}},
		"bpic2012":        {figures: []float64{13_087, 262_200}},
	}
}

func TestCorpusOfEventLogs(t *testing.T) {
	logs, _ := filepath.Glob(filepath.Join(*data, "eventlogs", "*"))
	if len(logs) == 0 {
		t.Fatalf("no logs in %s/eventlogs", *data)
	}
	settings := "business_processes:\n"
	for _, log := range logs {
		settings += fmt.Sprintf("  %s: {events: {file: %q}}\n", filepath.Base(log), log)
	}
	w := harness.NewWorkspace(t, harness.Files{"patchbay.yaml": "limits: {result_bytes: 16000000}", "appian/appian.yaml": settings})
	client := w.Serve().ConnectTo("/agent/default/mcp", harness.AdminKey)
	unchecked := knownAnswers()
	for i, theirs := range pm4py.Answers(t, logs...) {
		file := filepath.Base(logs[i])
		t.Run(file, func(t *testing.T) {
			scope := fmt.Sprintf(`{"businessProcessId":%q}`, file)
			ours := client.Call("appian_model_statistics", scope).Raw.Get("structuredContent")
			name, _, _ := strings.Cut(file, ".")
			if want, ok := knownAnswers()[name]; ok {
				checkKnown(t, ours, want)
				delete(unchecked, name)
			}

			var variants []gjson.Result
			for more := true; more; {
				page := client.Call("appian_aggregate_business_process", harness.With(scope,
					`"metrics":[{"type":"CASE_COUNT"}],"groupBy":[{"type":"VARIANT"}],"limit":500`, fmt.Sprintf(`"offset":%d`, len(variants)))).Raw.Get("structuredContent")
				variants, more = append(variants, page.Get("rows.#.[group.0,values.0]").Array()...), page.Get("truncated").Bool()
			}
			agree(t, "totals", ours.Get("[[caseCount,eventCount,variantCount,caseDuration.mean,caseDuration.median]]").Array(), theirs.Get("[[cases,events,variants.#,mean,median]]").Array())
			agree(t, "activities", ours.Get("activities.#.[name,occurrences,startCount,endCount]").Array(), theirs.Get("activities").Array())
			agree(t, "sequences", ours.Get("sequences.#.[from,to,occurrences,wait.mean,wait.median,wait.min,wait.max]").Array(), theirs.Get("sequences").Array())
			agree(t, "variants", variants, theirs.Get("variants").Array())
			t.Logf("cases, events, variants and sequences: %s", ours.Get("[caseCount,eventCount,variantCount,sequences.#]"))
		})
	}
	if len(unchecked) > 0 {
		t.Errorf("logs are missing: %v", unchecked)
	}
}

// checkKnown allows half a millisecond, as the answers have three decimals. The
// median of receipt needs all of it: it is 2868.5835.
func checkKnown(t *testing.T, s gjson.Result, want known) {
	t.Helper()
	sequence := s.Get(fmt.Sprintf(`sequences.#(from%%"%s*")#|#(to%%"%s*")`, want.from, want.to))
	figures := s.Get("[caseCount,eventCount,variantCount,sequences.#,caseDuration.mean,caseDuration.median]").Array()
	var got []float64
	for _, figure := range append(figures, sequence.Get("occurrences"), sequence.Get("wait.mean"))[:len(want.figures)] {
		got = append(got, figure.Num)
	}
	if !cmp.Equal(got, want.figures, cmpopts.EquateApprox(0, 0.0005+1e-9)) {
		t.Errorf("got  %f\nwant %f", got, want.figures)
	}
}

// agree compares rows in any order. Seconds may differ by their rounding.
func agree(t *testing.T, what string, ours, theirs []gjson.Result) {
	t.Helper()
	sorted := func(rows []gjson.Result) (values []any) {
		for _, row := range rows {
			values = append(values, row.Value())
		}
		names := func(row any) string {
			return fmt.Sprintf("%q", slices.DeleteFunc(slices.Clone(row.([]any)), func(v any) bool { _, number := v.(float64); return number }))
		}
		slices.SortFunc(values, func(a, b any) int { return strings.Compare(names(a), names(b)) })
		return values
	}
	if diff := cmp.Diff(sorted(theirs), sorted(ours), cmpopts.EquateApprox(0, 2e-6)); diff != "" || len(ours) == 0 {
		t.Errorf("%s differ (-pm4py +Patchbay):\n%.3000s", what, diff)
	}
}
