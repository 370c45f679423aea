//go:build linux

package faults_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

var soakCalls = flag.Int64("calls", 6000, "the length of the soak")

// A soak is a gateway under mixed calls and faults.
type soak struct {
	t        *testing.T
	upstream *upstream
	w        *harness.Workspace
	server   *harness.Server
	client   *harness.Client

	begun, answered, failed, kills, rewrites atomic.Int64
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, upstream: newUpstream(t)}
	s.w = s.upstream.workspace(t, "", "timeout: 100ms, retries: 0")
	s.server = s.w.Serve()
	s.client = s.server.Connect()

	const parts = 5
	var first usage
	for part := range int64(parts) {
		s.run(*soakCalls * (part + 1) / parts)
		now := s.usage()
		if part == 0 {
			first = now
		}
		// What the last faults left takes a moment to go.
		harness.Eventually(t, fmt.Sprintf("%+v is no more than %+v", now, first), func() bool { now = s.usage(); return now.within(first) })
		t.Logf("after %d calls: %+v", s.begun.Load(), now)
	}
	t.Logf("%d answered, %d failed with a reason; %d kills, %d rewrites", s.answered.Load(), s.failed.Load(), s.kills.Load(), s.rewrites.Load())
	if s.kills.Load() == 0 || s.failed.Load() > s.answered.Load()/10 {
		t.Error("expected kills, and few failures from them")
	}
	for mark, times := range s.upstream.writes {
		if times > 1 {
			t.Errorf("the write %s arrived %d times", mark, times)
		}
	}
	s.server.Stop()
	if records := recorded(s.w, "--app", "marks", "--outcome", "ok"); records != s.answered.Load() {
		t.Errorf("%d records of %d answered calls", records, s.answered.Load())
	}
}

func (s *soak) run(until int64) {
	var callers sync.WaitGroup
	for caller := range uint64(16) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(caller, uint64(until)))
			for n := s.begun.Add(1); n <= until && !s.t.Failed(); n = s.begun.Add(1) {
				s.one(random, n)
			}
		})
	}
	callers.Wait()
}

func (s *soak) one(random *rand.Rand, n int64) {
	mark := fmt.Sprint("m", n)
	switch roll := random.IntN(2000); {
	case n%1000 == 500:
		if plugins := harness.Family(s.server.PID)[1:]; len(plugins) > 0 && syscall.Kill(plugins[random.IntN(len(plugins))], syscall.SIGKILL) == nil {
			s.kills.Add(1)
		}
	case n%1000 == 0:
		s.w.Write("specs/marks.json", spec("Use a mark, as of "+mark))
		s.rewrites.Add(1)
	case roll < 6:
		s.refused(s.client.Try("run_action", call("slow", "hold", mark)).Get("error.code").Str, "timeout", "unavailable")
	case roll < 20:
		s.hangUp(mark, time.Duration(random.IntN(5000))*time.Microsecond)
	case roll < 30:
		s.check(s.client.Try("run_action", call("marks", "read", mark+"large")), "preview.mark", mark+"large", "unavailable")
	case roll < 80:
		harness.Contains(s.t, s.client.Call("search_actions", `{"query":"use a mark"}`).Text, "marks")
	case roll < 120:
		batch := s.client.Try("run_action_batch", fmt.Sprintf(
			`{"app_name":"marks","user_input":"Soak","base_context":{"operationId":"read"},"batch_context":[{"mark":"%s-0"},{"mark":"%[1]s-1"}]}`, mark))
		for i := range 2 {
			s.check(harness.Result{Text: batch.Get(fmt.Sprintf("batch_results.%d.result", i)).Raw}, "response_content.mark", fmt.Sprint(mark, "-", i), "unavailable")
		}
	case roll < 500:
		result := s.client.Try("run_action", call("marks", "write", mark))
		s.check(result, "response_content.mark", mark, "unavailable", "outcome_unknown")
		if code, times := result.Get("error.code").Str, s.upstream.written(mark); code == "" && times != 1 || code == "unavailable" && times != 0 {
			s.t.Errorf("the write %s arrived %d times, but answered %s", mark, times, result.Text)
		}
	default:
		s.check(s.client.Try("run_action", call("marks", "read", mark)), "response_content.mark", mark, "unavailable")
	}
}

// check wants a call's own mark, or one of the codes.
func (s *soak) check(result harness.Result, path, mark string, codes ...string) {
	switch {
	case result.Get("error").Exists():
		s.failed.Add(1)
		s.refused(result.Get("error.code").Str, codes...)
	case result.Get(path).Str == mark:
		s.answered.Add(1)
	default:
		s.t.Errorf("%s got %.300s", mark, result.Text)
	}
}

func (s *soak) refused(code string, want ...string) {
	if !slices.Contains(want, code) {
		s.t.Errorf("a call failed as %q, want one of %v", code, want)
	}
}

// hangUp is a client that leaves in the middle of a call.
func (s *soak) hangUp(mark string, after time.Duration) {
	ctx, cancel := context.WithTimeout(s.t.Context(), after)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.server.URL+"/mcp",
		strings.NewReader(`{"jsonrpc":"2.0","id":"`+mark+`","method":"tools/call","params":{"name":"run_action","arguments":`+call("slow", "hold", mark)+`}}`))
	harness.Must(s.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + harness.AdminKey}, "Content-Type": {"application/json"}, "Mcp-Session-Id": {s.client.Session}}
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
	}
}

type usage struct{ Goroutines, Descriptors, Processes, HeapMB int }

func (s *soak) usage() usage {
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.server.PID))
	harness.Must(s.t, err)
	return usage{
		Goroutines: int(metric(s.t, s.server, "go_goroutines")), Descriptors: len(descriptors), Processes: len(harness.Family(s.server.PID)),
		// The goal of the next collection follows from what the last one left.
		HeapMB: int(metric(s.t, s.server, "go_memstats_next_gc_bytes")) >> 20,
	}
}

// within allows for pools of connections and streams, and for a plugin that had just been killed.
func (u usage) within(first usage) bool {
	return u.Goroutines <= first.Goroutines+120 && u.Descriptors <= first.Descriptors+40 && u.Processes <= 3 && u.HeapMB <= first.HeapMB*3/2+16
}
