package sdk

import (
	"context"
	"errors"
	"sync"

	"github.com/patchbay-gateway/patchbay/sdk/internal/wire"
)

// A remoteHost is the [Host] of one call. Its callbacks travel on that call's
// stream, which is how the gateway knows whom they are for.
type remoteHost struct {
	stream wire.Connector_ExchangeServer

	// sending orders the sends. It is apart from mu so that replies are still
	// taken while a large request is going out.
	sending sync.Mutex

	mu      sync.Mutex
	ended   bool
	last    uint64
	waiting map[uint64]chan *wire.Frame
}

func (h *remoteHost) Run(ctx context.Context, app, action string, arguments JSON) (*Result, error) {
	reply, err := h.ask(ctx, wire.Method_METHOD_RUN, wire.RunArguments{App: app, Action: action, Arguments: arguments})
	if err != nil {
		return nil, err
	}
	return wire.ToResult[Result](reply), nil
}

func (h *remoteHost) Rank(ctx context.Context, query string, texts []string, limit int) ([]Match, error) {
	return wire.Decoded[[]Match](h.ask(ctx, wire.Method_METHOD_RANK, wire.TextArguments{Texts: texts, Query: query, Limit: limit}))
}

func (h *remoteHost) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	return wire.Decoded[[][]float32](h.ask(ctx, wire.Method_METHOD_EMBED, wire.TextArguments{Texts: texts}))
}

// ask makes a callback. If ctx ends it tells the gateway and still waits for the
// reply, since only the gateway knows whether a write had left.
func (h *remoteHost) ask(ctx context.Context, method wire.Method, arguments any) (*wire.Frame, error) {
	request, err := wire.Encode(method, arguments)
	if err != nil {
		return nil, Errorf(CodeInvalidArgument, "the arguments of the plugin's callback are not JSON: %v", err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	id, replies := h.expect()
	request.Callback = id
	request.SetDeadline(ctx)
	if err := request.CheckSize(); err != nil {
		return nil, Errorf(CodeTooLarge, "the plugin's callback is %v", err)
	}
	if !h.send(request) {
		return nil, Errorf(CodeUnavailable, "the call has ended, and its Host with it")
	}
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			h.send(&wire.Frame{Method: wire.Method_METHOD_CANCEL, Callback: id})
		}
	})()
	select {
	case reply := <-replies:
		return reply, wire.Err[*Error](reply)
	case <-h.stream.Context().Done():
		return nil, context.Canceled
	}
}

// expect numbers a callback. The first one starts the reading of replies.
func (h *remoteHost) expect() (uint64, <-chan *wire.Frame) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		return 0, nil
	}
	if h.waiting == nil {
		h.waiting = map[uint64]chan *wire.Frame{}
		go h.receive()
	}
	h.last++
	h.waiting[h.last] = make(chan *wire.Frame, 1)
	return h.last, h.waiting[h.last]
}

func (h *remoteHost) receive() {
	for {
		reply, err := h.stream.Recv()
		if err != nil {
			return
		}
		h.mu.Lock()
		if replies, ok := h.waiting[reply.Callback]; ok {
			delete(h.waiting, reply.Callback)
			replies <- reply
		}
		h.mu.Unlock()
	}
}

func (h *remoteHost) send(f *wire.Frame) bool {
	h.sending.Lock()
	defer h.sending.Unlock()
	return !h.ended && h.stream.Send(f) == nil
}

// end refuses further callbacks, and reports whether there were any.
func (h *remoteHost) end() bool {
	h.sending.Lock()
	defer h.sending.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	return h.last > 0
}
