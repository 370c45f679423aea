package sdk

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage a plugin may hold in order to collect less often.
const headroom = 64 << 20

// tuneCollector sets the garbage collector's pace, and sets it again after each
// collection. A plugin's live heap is mostly tiny, so Go's default would collect
// every few calls; but a fixed, slower pace would multiply the memory of one that
// compiles a large spec. The heap thus stays under the larger of twice its live
// size and its live size plus headroom.
func tuneCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * headroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, 100), 400)))
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneCollector() }, struct{}{})
}
