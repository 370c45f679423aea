package appian_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// claimFiles has 60 claims. The 20 that come by post wait ten days longer to be paid,
// and every sixth is checked twice.
func claimFiles() harness.Files {
	log := "claim,step,at,channel\n"
	for i := range 60 {
		at, channel, wait := time.Date(2025, 1, 1+i, 9, 0, 0, 0, time.UTC), "web", 24*time.Hour
		if i%3 == 1 {
			channel, wait = "post", 11*24*time.Hour
		}
		event := func(step string, after time.Duration) {
			at = at.Add(after)
			log += fmt.Sprintf("c%02d,%s,%s,%s\n", i, step, at.Format(time.RFC3339), channel)
		}
		event("Receive", 0)
		event("Check", time.Hour)
		if i%6 == 0 {
			event("Check", 0)
		}
		event("Pay", wait)
	}
	return harness.Files{
		"appian/claims.csv": log,
		"appian/claims.yaml": `business_processes:
  Claims:
    description: From a claim to its payment
    events: {file: claims.csv}
    case_id: claim
    activity: step
    end: at
    views:
      Posted: {filters: [{type: ATTRIBUTE, attribute: channel, operator: EQUALS, values: [post]}]}
    kpis:
      late: {type: SLA, threshold: {value: 5}}
  Audits: {events: {file: claims.csv}, case_id: claim, activity: step, end: at, viewers: [auditors]}
`,
	}
}

func TestProcessPages(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, claimFiles())
	c := w.Serve().ConnectTo(listedToolsPath, viewerKey(w, "clerk-1", "clerks"))
	show := func(arguments ...string) drawnPage {
		return drawPage(c, "show_process", append(arguments, `"businessProcessId":"Claims"`)...)
	}

	harness.Equal(t, drawPage(c, "show_processes").table(), "Process,Description; Claims,From a claim to its payment")
	c.Fail("NOT_FOUND", "run_action_ui", harness.Action("appian", "show_process", `"businessProcessId":"Audits"`))
	c.Fail("UNSUPPORTED", "appian_create_report", `{"name":"Claims","config":{"dataset":"Claims","type":"KPI",`+countAll+`}}`)
	c.Fail("NOT_FOUND", "appian_create_report", `{"name":"Audits","config":{"dataset":"Audits","type":"KPI",`+countAll+`}}`)

	page := show()
	harness.Equal(t, page.Get("spec.state.map.activities.#.[name,count,starts,ends]").Raw, `[["Check",70,0,0],["Pay",60,0,60],["Receive",60,60,0]]`)
	harness.Equal(t, page.Get("spec.state.map.sequences.#.[from,to,count,wait]").Raw, `[["Check","Pay",60,374400],["Receive","Check",60,3600],["Check","Check",10,0]]`)
	harness.Contains(t, page.text, "# Claims", "Cases: 60", "Variants: 2", "Late: 20", "Mean case duration: 378000 seconds", "| Check | Pay | 60 | 374400 |")
	harness.Contains(t, show(`"viewId":"Posted"`).text, "Cases: 20: 33.3% of all", "channel = post")

	page = show(`"tab":"VARIANTS"`)
	harness.Equal(t, page.Get("spec.state.rows.#.[cases,steps]").Raw, `[[50,["Receive","Check","Pay"]],[10,["Receive","Check × 2","Pay"]]]`)
	harness.Contains(t, show(`"filters":`+page.Get("spec.state.rows.1.filters").Raw).text, "Cases: 10", "The variant Receive → Check → Check → Pay")

	for _, kpi := range []string{`"kpiId":""`, `"kpiId":"late"`} {
		first := show(`"tab":"INSIGHTS"`, kpi).Get("spec.state.rows.0")
		harness.Equal(t, first.Get("[factors,cases,evidence]").Raw, `[["channel = post"],20,"Strong"]`)
		harness.Contains(t, show(`"tab":"CASES"`, `"filters":`+first.Get("filters").Raw).text, "The slowest 20 of 20 cases", "c01")
	}
	harness.Contains(t, show(`"tab":"INSIGHTS"`, `"viewId":"Posted"`).text, "Nothing that these cases have")

	everyKind := `"filters":[` + strings.Join([]string{
		`{"type":"ACTIVITY","operator":"NOT_ENDS_WITH","activities":["Pay"]}`, `{"type":"SEQUENCE","from":"Receive","to":"Pay","sequenceType":"INDIRECT"}`,
		`{"type":"DURATION","operator":"GTE","value":2}`, `{"type":"TIME_PERIOD","to":"2025-02-01"}`, `{"type":"REWORK","activity":"Check"}`, `{"type":"VARIANT","top":2}`,
	}, ",") + "]"
	for _, tab := range []string{"MAP", "VARIANTS", "INSIGHTS", "CASES"} {
		harness.Contains(t, show(everyKind, `"tab":"`+tab+`"`).text, "Cases: 0", "Does not end with Pay", "With Receive → … → Pay",
			"Case takes ≥ 2 days", "Ended before 2025-02-01", "Check at least 2 times", "The 2 commonest variants")
	}
}
