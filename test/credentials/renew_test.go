package credentials_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// connectExpired connects the user with a token that has already expired.
func connectExpired(t *testing.T, s *service, u user) {
	s.change(func(s *serviceState) { s.lifetime = -1 })
	newBrowser(t).signIn(u.link("crm"), "first")
	s.change(func(s *serviceState) { s.lifetime = 3600 })
}

func TestParallelCallsShareOneRefresh(t *testing.T) {
	eachDatabase(t, func(t *testing.T, database string) {
		s := newService(t)
		w := newWorkspace(t, database, s.app("crm", s.signIn(true)))
		users := []user{{w.Serve().Connect()}, {replica(t, w).Serve().Connect()}}
		connectExpired(t, s, users[0])

		// First the token has expired; then the service refuses it.
		for round := 1; round <= 2; round++ {
			var calls sync.WaitGroup
			for i := range 20 {
				calls.Go(func() { users[i%2].Call("run_action", harness.Action("crm", "write")) })
			}
			calls.Wait()
			harness.Equal(t, s.state().refreshes, round)
			harness.Equal(t, s.state().writes, 20*round)
			s.change(func(s *serviceState) { clear(s.access) })
		}
	})
}

func TestARefreshOutlastsItsCallAndAShutdown(t *testing.T) {
	t.Parallel()
	s := newService(t)
	w := newWorkspace(t, "", strings.Replace(s.app("crm", s.signIn(true)), "{", "{timeout: 4s, ", 1))
	server := w.Serve()
	owner := user{server.Connect()}
	connectExpired(t, s, owner)

	spent, reply := make(chan struct{}), make(chan struct{})
	s.change(func(s *serviceState) { s.whileRefreshing = func() { close(spent); <-reply } })
	owner.Fail("unavailable", "run_action", harness.Action("crm", "me"))
	<-spent
	stopped := make(chan int)
	go func() { stopped <- server.Stop() }()
	harness.Eventually(t, "the listener closes", func() bool {
		response, err := http.Get(server.URL + "/healthz")
		return err != nil || response.Body.Close() != nil
	})
	close(reply)
	harness.Equal(t, <-stopped, 0)

	w.Write("patchbay.yaml", strings.Replace(w.Read("patchbay.yaml"), "200ms", "30s", 1))
	user{w.Serve().Connect()}.is("crm", "first")
	harness.Equal(t, s.state().refreshes, 1)
}

func TestOnlyAnInvalidGrantLogsAUserOut(t *testing.T) {
	t.Parallel()
	s := newService(t)
	s.change(func(s *serviceState) { s.inBody = true })
	w := newWorkspace(t, "", s.app("crm", s.signIn(true)))
	owner := user{w.Serve().Connect()}
	connectExpired(t, s, owner)

	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusUnauthorized} {
		s.change(func(s *serviceState) { s.tokenStatus, s.tokenRequests = status, 0 })
		harness.Contains(t, owner.Fail("unavailable", "run_action", harness.Action("crm", "me")).Text, fmt.Sprint("answered ", status))
		harness.Equal(t, s.state().tokenRequests, 1)
	}
	s.change(func(s *serviceState) { s.tokenStatus = 0 })
	owner.is("crm", "first")

	s.change(func(s *serviceState) { clear(s.access); clear(s.refresh); s.refreshes = 0 })
	harness.Equal(t, owner.link("crm"), owner.link("crm"))
	harness.Equal(t, s.state().refreshes, 1)
	harness.Equal(t, w.Run("credential", "list", "--json").Get("0.state").Str, "expired")
	newBrowser(t).signIn(owner.link("crm"), "again")
	owner.is("crm", "again")
}

func TestClientCredentialsGoThroughTheAppsProxy(t *testing.T) {
	t.Parallel()
	s := newService(t)
	var proxied atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.In.URL.Path == "/token" {
			proxied.Add(1)
		}
	}})
	defer proxy.Close()
	w := newWorkspace(t, "", strings.Replace(s.app("crm", s.oauth(", params: {audience: -of-crm}")), "{", "{proxy: "+proxy.URL+", ", 1))
	owner := user{w.Serve().Connect()}
	owner.is("crm", "client-of-crm")
	owner.is("crm", "client-of-crm")
	harness.Equal(t, proxied.Load(), 1)

	// A service that refuses every token gets one more try, and no third.
	harness.Equal(t, owner.Fail("upstream_error", "run_action", harness.Action("crm", "echo", `"status":401`)).Get("status_code").Int(), 401)
	harness.Equal(t, proxied.Load(), 2)
}
