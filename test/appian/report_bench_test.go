package appian_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// BenchmarkPages draws pages over 200,000 events, as records and as a process.
func BenchmarkPages(b *testing.B) {
	var log strings.Builder
	log.WriteString("claim,step,at,team\n")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		at := time.Date(2025, 1, 1, i/10+random.IntN(500), 0, 0, 0, time.UTC)
		fmt.Fprintf(&log, "c%d,Step %d,%s,Team %d\n", i/10, random.IntN(20), at.Format(time.RFC3339), i/10%12)
	}
	w := harness.NewWorkspace(b, harness.Files{
		"patchbay.yaml":     "limits: {calls_per_minute: 1000000}",
		"appian/events.csv": log.String(),
		"appian/appian.yaml": "record_types: {Events: {source: {file: events.csv}}}\n" +
			"business_processes: {Claims: {events: {file: events.csv}, case_id: claim, activity: step, end: at}}",
	})
	c := w.Serve().ConnectTo(listedToolsPath, harness.AdminKey)
	id, _ := newReport(c, "Events", `{"dataset":"Events","type":"AREA","quickFilters":["step","at"],"groupings":[{"field":"at","interval":"DATE"},{"field":"team"}],`+countAll+`}`)
	for _, page := range [][3]string{
		{"report", "show_report", reportID(id)},
		{"map", "show_process", `"businessProcessId":"Claims"`},
		{"variants", "show_process", `"businessProcessId":"Claims","tab":"VARIANTS"`},
		{"insights", "show_process", `"businessProcessId":"Claims","tab":"INSIGHTS"`},
	} {
		drawPage(c, page[1], page[2])
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				drawPage(c, page[1], page[2])
			}
		})
	}
}
