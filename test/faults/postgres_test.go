//go:build linux && integration

package faults_test

import (
	"context"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/postgres"
)

func TestADatabaseThatGoesAwayAndReturns(t *testing.T) {
	t.Parallel()
	database, err := url.Parse(postgres.URL(t))
	harness.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer listener.Close()

	// The link carries connections for as long as its context lasts.
	var link atomic.Pointer[context.Context]
	var cut context.CancelFunc
	restore := func() {
		ctx, cancel := context.WithCancel(t.Context())
		link.Store(&ctx)
		cut = cancel
	}
	restore()
	go func(address string) {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go carry(*link.Load(), near, address)
		}
	}(database.Host)
	database.Host = listener.Addr().String()

	u := newUpstream(t)
	w := u.workspace(t, "database: "+database.String(), "")
	w.Env = []string{"PATCHBAY_SECRET_KEY=" + strings.Repeat("0123456789abcdef", 4)}
	outage(t, u, w, w.Serve(), func() { cut() }, restore)
}

func carry(ctx context.Context, near net.Conn, address string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { far.Close() })()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}
