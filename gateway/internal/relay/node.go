// Package relay lets several processes share one workspace. One of them owns
// it, by a file lock, and serves the others over a socket. When the owner ends,
// the next process that needs it takes over.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockFile   = "owner.lock"
	socketFile = "owner.sock"
	// greeting is the first byte on a connection. It changes with the protocol.
	// An owner that has sent it will answer, so a process that has not received
	// it can safely try again, whatever it has to say.
	greeting = '1'

	pollInterval = 10 * time.Millisecond
	// DrainTimeout is how long an ending process waits for calls in flight.
	DrainTimeout = 30 * time.Second
	dialTimeout  = DrainTimeout + 15*time.Second
)

// A Service is what the owner runs.
type Service interface {
	// Peers serves the workspace's other processes. They need no key: only its
	// owner can open the folder that the socket is in.
	Peers() http.Handler
	// EndStreams ends what clients hold open, so that only calls are left.
	EndStreams()
	Close() error
}

// A Node is one process's share in a workspace.
type Node[S Service] struct {
	state string
	open  func() (S, error)

	mu     sync.Mutex
	lock   *flock.Flock
	closed bool
	owned  atomic.Pointer[owner[S]]
}

type owner[S Service] struct {
	service  S
	listener *listener
	server   *http.Server
}

// Join returns a node of the workspace whose state folder is given. Open starts
// the service, if and when this process becomes the owner.
func Join[S Service](state string, open func() (S, error)) *Node[S] {
	return &Node[S]{state: state, open: open, lock: flock.New(filepath.Join(state, lockFile))}
}

// Local returns the service if this process is the owner.
func (n *Node[S]) Local() (service S, ok bool) {
	if o := n.owned.Load(); o != nil {
		return o.service, true
	}
	return service, false
}

// TryOwn makes this process the owner, unless there is one.
func (n *Node[S]) TryOwn() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return net.ErrClosed
	}
	if n.owned.Load() != nil {
		return nil
	}
	locked, err := n.lock.TryLock()
	if err != nil || !locked {
		return err
	}
	service, err := n.open()
	if err != nil {
		return errors.Join(err, n.lock.Unlock())
	}
	path := filepath.Join(n.state, socketFile)
	_ = os.Remove(path) // left by an owner that was killed
	socket, err := viaShortPath(path, func(path string) (net.Listener, error) { return net.Listen("unix", path) })
	if err != nil {
		return errors.Join(fmt.Errorf("listen on %s: %w", path, err), service.Close(), n.lock.Unlock())
	}
	o := &owner[S]{service, &listener{Listener: socket}, &http.Server{Handler: service.Peers(), ReadHeaderTimeout: DrainTimeout}}
	o.server.SetKeepAlivesEnabled(false) // the greeting vouches for one request
	o.listener.open.Go(func() { _ = o.server.Serve(o.listener) })
	n.owned.Store(o)
	return nil
}

// Dial connects to the owner, which this process becomes if there is none. The
// connection takes one HTTP request.
func (n *Node[S]) Dial(ctx context.Context) (*net.UnixConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for {
		conn, err := n.dialOnce(ctx)
		if conn != nil || err != nil {
			return conn, err
		}
		if err := n.TryOwn(); err != nil {
			return nil, err
		}
		if _, ok := n.Local(); ok {
			if conn, err := n.dialOnce(ctx); conn != nil || err != nil {
				return conn, err
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, fmt.Errorf("the patchbay process that holds %s does not answer; end it and try again: %w", n.lock.Path(), ctx.Err())
		}
	}
}

// dialOnce returns neither a connection nor an error if no owner answers.
func (n *Node[S]) dialOnce(ctx context.Context) (*net.UnixConn, error) {
	conn, err := viaShortPath(filepath.Join(n.state, socketFile), func(path string) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	})
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("another user's patchbay serves this workspace: %w", err)
	}
	if err != nil {
		return nil, nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var first [1]byte
	_, err = io.ReadFull(conn, first[:])
	switch inTime := stop(); {
	case err != nil || !inTime:
		_ = conn.Close()
		return nil, nil
	case first[0] != greeting:
		_ = conn.Close()
		return nil, errors.New("another release of patchbay serves this workspace; end it and try again")
	}
	return conn, nil
}

// Transport sends HTTP requests to the owner.
func (n *Node[S]) Transport() *http.Transport {
	return &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := n.Dial(ctx)
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
	}
}

// Close leaves the workspace. An owner first finishes the calls that it has taken.
func (n *Node[S]) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	o := n.owned.Swap(nil)
	if o == nil {
		return nil
	}
	_ = os.Remove(filepath.Join(n.state, socketFile))
	_ = o.listener.Close()
	o.service.EndStreams()
	drained := make(chan struct{})
	go func() { o.listener.open.Wait(); close(drained) }()
	select {
	case <-drained:
	case <-time.After(DrainTimeout):
	}
	_ = o.server.Close()
	return errors.Join(o.service.Close(), n.lock.Unlock())
}

// A listener greets each connection and counts those that are open.
type listener struct {
	net.Listener
	open sync.WaitGroup
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	_, _ = conn.Write([]byte{greeting}) // if the peer has gone, the server finds out
	return &countedConn{conn, sync.OnceFunc(l.open.Done)}, nil
}

type countedConn struct {
	net.Conn
	done func()
}

func (c *countedConn) Close() error {
	defer c.done()
	return c.Conn.Close()
}

// viaShortPath calls use with a path to a socket that fits a socket address,
// through a temporary symlink if the real one is too long.
func viaShortPath[T any](path string, use func(path string) (T, error)) (result T, err error) {
	const longest = 100
	if len(path) <= longest {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "patchbay-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "state")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// Alone calls use while no process owns the workspace whose state folder is
// given. It fails if one does.
func Alone(state string, use func() error) error {
	lock := flock.New(filepath.Join(state, lockFile))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil || !locked {
		return cmp.Or(err, errors.New("patchbay is serving this workspace; stop it, and the clients that started it, first"))
	}
	return use()
}
