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

// knownAnswers are those of an independent script, for every form of a log: cases,
// events, variants, sequences, the mean and median case duration, and one
// sequence's count and mean wait.
func knownAnswers() map[string]string {
	return map[string]string{
		"running-example": "6 42 6 16 966890.000 815940.000 check ticket>decide 6 181960.000",
		"receipt":         "1434 8577 116 99 467263.915 2868.583 T04>T05 1177 55643.557",
		"sepsis":          "1050 15214 846 115 2459751.083 461668.500 Leucocytes>CRP 1778 20649.010",
		"bpic2012":        "13087 262200",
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

func checkKnown(t *testing.T, s gjson.Result, want string) {
	t.Helper()
	rounded := func(r gjson.Result) string { return fmt.Sprintf("%.3f", r.Num) }
	got := fmt.Sprint(s.Get("caseCount"), " ", s.Get("eventCount"))
	if words := strings.Fields(want); len(words) > 2 {
		pair := strings.Join(words[6:len(words)-2], " ")
		from, to, _ := strings.Cut(pair, ">")
		sequence := s.Get(fmt.Sprintf(`sequences.#(from%%"%s*")#|#(to%%"%s*")`, from, to))
		got = fmt.Sprintf("%s %s %s %s %s %s %s %s", got, s.Get("variantCount"), s.Get("sequences.#"),
			rounded(s.Get("caseDuration.mean")), rounded(s.Get("caseDuration.median")), pair, sequence.Get("occurrences"), rounded(sequence.Get("wait.mean")))
	}
	harness.Equal(t, got, want)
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
