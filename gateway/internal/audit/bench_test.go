package audit

import (
	"syscall"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store/storetest"
)

func typical() *Record {
	return &Record{
		ID: NewID(), Time: time.Now(), User: "user-1", Agent: "support", KeyID: "key-1", Tool: "run_action",
		App: "helpdesk", Action: "tickets/get", ReadOnly: true, Outcome: OK, Status: 200, Duration: time.Millisecond,
		UserInput: "Show me the ticket about the invoice",
	}
}

// measureCPU runs work and reports the whole process's CPU time, which includes
// the background writer's.
func measureCPU(b *testing.B, work func()) {
	used := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	before := used()
	work()
	b.ReportMetric(float64(used()-before)/float64(b.N), "cpu-ns/op")
}

// BenchmarkRead commits 900 records at a time, as at 9,000 calls a second.
func BenchmarkRead(b *testing.B) {
	l := start(b, storetest.Open(b, b.TempDir(), ""), 0)
	measureCPU(b, func() {
		for i := range b.N {
			l.Finish(typical())
			if i%900 == 899 || i == b.N-1 {
				must(b, l.Flush(b.Context()))
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	l := start(b, storetest.Open(b, b.TempDir(), ""), 0)
	b.SetParallelism(16)
	measureCPU(b, func() {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				r := typical()
				if err := l.Begin(b.Context(), r); err != nil {
					b.Error(err)
				}
				l.Finish(r)
			}
		})
	})
}

func BenchmarkQueryMillion(b *testing.B) {
	l := start(b, storetest.Open(b, b.TempDir(), ""), 0)
	for range 1_000_000 {
		l.Finish(typical())
	}
	must(b, l.Flush(b.Context()))
	for name, f := range map[string]Filter{"newest": {Limit: 100}, "no match": {User: "nobody"}} {
		b.Run(name, func(b *testing.B) {
			measureCPU(b, func() {
				for range b.N {
					find(b, l, f)
				}
			})
		})
	}
}
