//go:build linux

package faults_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// outage checks a gateway whose database fails from a call of begin until one of end.
func outage(t *testing.T, u *upstream, w *harness.Workspace, server *harness.Server, begin, end func()) {
	t.Helper()
	client := server.Connect()
	save := func(name string) harness.Result {
		return client.Try("add_context", fmt.Sprintf(`{"name":%q,"summary":"A note","description":"Text"}`, name))
	}
	client.Call("run_action", call("marks", "write", "before"))
	harness.Lacks(t, save("before").Text, "error")

	begin()
	var all sync.WaitGroup
	all.Go(func() {
		harness.Contains(t, client.Fail("unavailable", "run_action", call("marks", "write", "during")).Text, "was not sent")
	})
	all.Go(func() { harness.Equal(t, save("during").Get("error.code").Str, "unavailable") })
	all.Go(func() { client.Call("run_action", call("marks", "read", "during")) })
	all.Go(func() {
		harness.Contains(t, client.Call("run_action", call("marks", "read", "large")).Get("hint").Str, "could not be stored")
	})
	all.Wait()
	harness.Equal(t, u.written("during"), 0)
	end()

	harness.Eventually(t, "writes pass again", func() bool { return !client.Try("run_action", call("marks", "write", "after")).Get("error").Exists() })
	harness.Lacks(t, save("after").Text, "error")
	harness.Equal(t, server.Stop(), 0)
	harness.Equal(t, recorded(w, "--app", "marks", "--outcome", "ok"), 4)
	saved := w.Run("context", "list").Stdout
	harness.Contains(t, saved, "before", "after")
	harness.Lacks(t, saved, "during")
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	w := u.workspace(t, "", "")
	server := w.Serve()
	// With no file allowed a byte, each write fails as it does when there is no room.
	allow := func(bytes uint64) func() {
		return func() {
			harness.Must(t, unix.Prlimit(server.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
	}
	outage(t, u, w, server, allow(0), allow(unix.RLIM_INFINITY))
}

func TestAnEndUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	w := u.workspace(t, "", "")
	server := w.Serve()
	client := server.Connect()
	var begun, answered atomic.Int64
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for {
				mark := fmt.Sprint(begun.Add(1))
				response, err := client.TryRequest(mark, "tools/call", `{"name":"run_action","arguments":`+call("marks", "write", mark)+`}`)
				if err != nil || harness.ResultOf(response).Get("error.code").Str == "unavailable" {
					harness.Equal(t, u.written(mark), 0)
					return
				}
				harness.Equal(t, harness.ResultOf(response).Get("response_content.mark").Str, mark)
				answered.Add(1)
			}
		})
	}
	harness.Eventually(t, "the load is on", func() bool { return answered.Load() > 200 })
	harness.Equal(t, server.Stop(), 0)
	callers.Wait()
	harness.Equal(t, recorded(w, "--outcome", "ok"), answered.Load())
	harness.Equal(t, int64(len(u.writes)), answered.Load())
}

func TestAGreedyCallerHoldsUpNobody(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	w := u.workspace(t, "", "concurrency: 2, timeout: 5m")
	key := w.Run("key", "create", "--user", "modest", "--agent", "default", "--json").Get("key").Str
	server := w.Serve()
	greedy, modest := server.Connect(), server.ConnectTo("/mcp", key)
	inFlight := func(want float64) {
		harness.Eventually(t, fmt.Sprint(want, " calls are in flight"), func() bool { return metric(t, server, "patchbay_calls_in_flight") == want })
	}
	const flood = 40
	var all sync.WaitGroup
	for range flood {
		all.Go(func() { greedy.Call("run_action", call("slow", "hold", "greedy")) })
	}
	inFlight(flood)
	modest.Call("run_action", call("marks", "write", "elsewhere"))

	all.Go(func() { modest.Call("run_action", call("slow", "hold", "modest")) })
	inFlight(flood + 1)
	order := []string{<-u.arrived, <-u.arrived}
	for range 4 {
		u.release <- struct{}{}
		order = append(order, <-u.arrived)
	}
	harness.Contains(t, strings.Join(order, " "), "modest")
	close(u.release)
	all.Wait()
}
