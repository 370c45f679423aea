//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// A target is an MCP server under load, on one session.
type target struct {
	name, address, path, key string
	pid                      int

	session string
	// waiting is used if answers come on the session's stream, and maps ids to
	// those who wait for them.
	streams bool
	waiting sync.Map
	lastID  atomic.Int64
	calls   atomic.Int64
}

// A conn is a plain HTTP/1.1 connection. The load shares two cores with the
// server, so it does as little as it can.
type conn struct {
	*target
	net.Conn
	reader        *bufio.Reader
	request, body bytes.Buffer
	answer        chan struct{}
}

func (t *target) dial() (*conn, error) {
	c, err := net.Dial("tcp", t.address)
	return &conn{target: t, Conn: c, reader: bufio.NewReaderSize(c, 16<<10), answer: make(chan struct{}, 1)}, err
}

func (c *conn) send(method, message string) (*http.Response, error) {
	c.request.Reset()
	fmt.Fprintf(&c.request, "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n%s\r\n%s",
		method, c.path, c.address, c.key, len(message), c.session, message)
	if _, err := c.Write(c.request.Bytes()); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

// post sends a message and leaves the reply in c.body.
func (c *conn) post(message string) (http.Header, error) {
	response, err := c.send(http.MethodPost, message)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return nil, errors.New(response.Status)
	}
	if c.streams && c.session != "" {
		_, err = io.Copy(io.Discard, response.Body)
	} else {
		c.body.Reset()
		_, err = c.body.ReadFrom(response.Body)
	}
	return response.Header, err
}

// call calls a tool, and returns the response until the next call.
func (c *conn) call(id int64, params string) ([]byte, error) {
	if c.streams {
		c.waiting.Store(id, c)
	}
	c.calls.Add(1)
	if _, err := c.post(`{"jsonrpc":"2.0","id":` + strconv.FormatInt(id, 10) + `,"method":"tools/call","params":` + params + `}`); err != nil {
		return nil, err
	}
	if c.streams {
		select {
		case <-c.answer:
		case <-time.After(time.Minute):
			return nil, errors.New("no answer on the stream")
		}
	}
	return c.body.Bytes(), nil
}

func (t *target) open(b *testing.B) {
	c, err := t.dial()
	harness.Must(b, err)
	defer c.Close()
	header, err := c.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	harness.Must(b, err)
	t.session = "Mcp-Session-Id: " + header.Get("Mcp-Session-Id") + "\r\n"
	_, err = c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	harness.Must(b, err)
	if t.streams {
		stream, err := t.dial()
		harness.Must(b, err)
		b.Cleanup(func() { stream.Close() })
		go stream.listen()
		time.Sleep(500 * time.Millisecond) // its headers come only with its first event
	}
}

// listen hands each event of the session's stream to the call that awaits it.
func (c *conn) listen() {
	response, err := c.send(http.MethodGet, "")
	if err != nil {
		return
	}
	defer response.Body.Close()
	events := bufio.NewScanner(response.Body)
	for events.Buffer(make([]byte, 8<<20), 64<<20); events.Scan(); {
		event, ok := bytes.CutPrefix(events.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		// The id ends the message; looking for it from the front would scan the result.
		id := gjson.ParseBytes(event[bytes.LastIndex(event, []byte(`"id":`))+len(`"id":`):]).Int()
		if waiter, ok := c.waiting.LoadAndDelete(id); ok {
			waiter := waiter.(*conn)
			waiter.body.Reset()
			waiter.body.Write(event)
			waiter.answer <- struct{}{}
		}
	}
}

// A work is a call to repeat. Each answer must hold its own call's mark, which
// ends the upstream's reply; the last on each connection is checked in full.
type work struct {
	params func(id int64) string
	verify func(id int64, text string) error
}

// A sample is what one round measured.
type sample struct {
	perSecond     float64
	cpu, p50, p99 time.Duration
}

func (t *target) run(b *testing.B, w work, concurrency int, length time.Duration) sample {
	var (
		mu        sync.Mutex
		latencies []time.Duration
		checks    []func() error
		workers   sync.WaitGroup
	)
	cpuBefore, start := cpu(t.pid), time.Now()
	for range concurrency {
		workers.Go(func() {
			own, check, err := t.repeat(w, start.Add(length))
			if err != nil {
				b.Errorf("%s: %v", t.name, err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			latencies, checks = append(latencies, own...), append(checks, check)
		})
	}
	workers.Wait()
	elapsed, used := time.Since(start), cpu(t.pid)-cpuBefore
	if b.Failed() {
		b.FailNow()
	}
	for _, check := range checks {
		harness.Must(b, check())
	}
	calls := len(latencies)
	return sample{float64(calls) / elapsed.Seconds(), used / time.Duration(calls), quantile(latencies, 0.5), quantile(latencies, 0.99)}
}

func (t *target) repeat(w work, until time.Time) (latencies []time.Duration, checkLast func() error, err error) {
	c, err := t.dial()
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	for {
		id, start := t.lastID.Add(1), time.Now()
		response, err := c.call(id, w.params(id))
		if err != nil {
			return nil, nil, err
		}
		end := time.Now()
		latencies = append(latencies, end.Sub(start))
		if !bytes.Contains(response[max(0, len(response)-512):], []byte(mark(id))) {
			return nil, nil, fmt.Errorf("call %d got a wrong answer: %.300s", id, response)
		}
		if end.After(until) {
			return latencies, func() error { return w.verify(id, gjson.GetBytes(response, "result.content.0.text").Str) }, nil
		}
	}
}

func mark(id int64) string { return "end-of-" + strconv.FormatInt(id, 10) + "." }
