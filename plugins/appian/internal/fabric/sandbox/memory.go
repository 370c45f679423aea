package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/metrics"
	"time"
)

// DuckDB's memory_limit leaves out the text and lists that expressions make, and a
// few nested calls of replace make terabytes. So the process's own size is watched.
const (
	// stopGrowth is how much the process may grow while a query runs.
	stopGrowth = 2 * queryMemory
	// exitGrowth ends the process if the query, though stopped, is still growing.
	// The gateway starts it again, and the machine is spared.
	exitGrowth = 2 * stopGrowth

	watchInterval = 20 * time.Millisecond
)

var errMemory = errors.New("out of memory")

// watchMemory returns a context that ends if DuckDB grows too much before stop is called.
func watchMemory(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	start := nativeBytes()
	go func() {
		ticks := time.Tick(watchInterval)
		for {
			select {
			case <-stopped:
				return
			case <-ticks:
			}
			switch growth := nativeBytes() - start; {
			case growth > exitGrowth && ctx.Err() != nil:
				slog.Error("a query that cannot be interrupted keeps taking memory, so the plugin ends", "bytes", growth)
				os.Exit(1)
			case growth > stopGrowth:
				cancel(errMemory)
			}
		}
	}()
	return ctx, func() { close(stopped); cancel(nil) }
}

// nativeBytes returns the resident memory that is not Go's, or 0 without Linux's /proc.
func nativeBytes() int64 {
	var size, resident int64
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		return 0
	}
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return resident*int64(os.Getpagesize()) - int64(samples[0].Value.Uint64()-samples[1].Value.Uint64())
}
