//go:build integration

package widget_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func processMap(activities, sequences string) string {
	return `{"spec":{"root":"map","elements":{"map":{"type":"ProcessMap","props":{"activities":[` + activities + `],"sequences":[` + sequences + `]}}}}}`
}

// overlaps is true if any two of a map's boxes and labels do.
const overlaps = `[...document.querySelectorAll(".map svg rect")].map(r => r.getBoundingClientRect())
	.some((a, i, all) => all.slice(0, i).some(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))`

func TestProcessMap(t *testing.T) {
	h := newHost(t, newShop(t, nil).Serve(), "/mcp")
	w := h.widget
	drawn := func(activities, paths int) {
		t.Helper()
		w.Wait(fmt.Sprintf(`document.querySelectorAll(".activity").length == %d && document.querySelectorAll(".label").length == %d`, activities, paths))
		if w.Eval(overlaps).Bool() {
			t.Error("parts of the map overlap")
		}
	}
	slide := func(slider int, key string) {
		w.Eval(fmt.Sprintf(`document.querySelectorAll("[type=range]")[%d].focus()`, slider))
		h.Press(key)
	}

	// The names are those that a careless layout would take for its own.
	h.call("show_generative_ui", processMap(
		`{"name":"Start","count":1200,"starts":1200},{"name":"__proto__","count":1300,"duration":45},{"name":"<b>Pay</b>","count":1190,"ends":1190},{"name":"-1","count":10,"ends":10}`,
		`{"from":"Start","to":"__proto__","count":1195,"wait":5400},{"from":"__proto__","to":"__proto__","count":105,"wait":60},
		{"from":"__proto__","to":"<b>Pay</b>","count":1185,"wait":259200},{"from":"__proto__","to":"-1","count":10,"wait":0},{"from":"Start","to":"<b>Pay</b>","count":5}`,
	), "1,195 · 1.5 h", "1,300 · 45 s", "↻ 105 · 1 min", "<b>Pay</b>", "10 · 0 s")
	drawn(4, 6)
	w.Wait(`document.querySelector(".label[data-kind=slow]").textContent == "1,185 · 3 d"`)
	h.inspect("map")
	slide(1, kb.End)
	drawn(4, 7)
	slide(0, kb.ArrowLeft)
	drawn(3, 5)
	w.ClickText("button", "Show as tables")
	w.WaitText("Starts cases", "Sequences", "-1", "1.5 h")
	h.inspect("map-tables")

	random := rand.New(rand.NewPCG(1, 2))
	var activities, sequences []string
	for from := range 50 {
		activities = append(activities, fmt.Sprintf(`{"name":"Step %d","count":%d,"starts":1,"ends":1}`, from, 1+random.IntN(1e7)))
		for _, to := range random.Perm(50)[:8] {
			sequences = append(sequences, fmt.Sprintf(`{"from":"Step %d","to":"Step %d","count":%d,"wait":7}`, from, to, 1+random.IntN(1e6)))
		}
	}
	h.call("show_generative_ui", processMap(strings.Join(activities, ","), strings.Join(sequences, ",")), "14 of 50")
	slide(0, kb.End)
	slide(1, kb.End)
	drawn(40, 150)

	h.call("show_generative_ui", processMap(`{"name":"Alone","count":1}`, ""), "Alone")
	h.call("show_generative_ui", processMap("", ""), "There is no data.")
}
