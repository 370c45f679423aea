package host

import (
	"context"
	"sync"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/internal/wire"
)

// A callbackFunc answers one callback.
type callbackFunc func(context.Context, *wire.Frame) (*wire.Frame, error)

func refuseCallback(_ context.Context, request *wire.Frame) (*wire.Frame, error) {
	return nil, sdk.Errorf(sdk.CodeUnavailable, "the gateway does not serve the callback %s here", request.Subject()).
		WithHint("If the plugin is newer than the gateway, upgrade Patchbay.")
}

// hostCallbacks serves callbacks from the Host of a call.
func hostCallbacks(ctx context.Context, host sdk.Host, request *wire.Frame) (*wire.Frame, error) {
	if host == nil {
		return refuseCallback(ctx, request)
	}
	switch request.Method {
	case wire.Method_METHOD_RUN:
		var a wire.RunArguments
		if err := request.Decode(&a); err != nil {
			return nil, err
		}
		result, err := host.Run(ctx, a.App, a.Action, a.Arguments)
		if err != nil {
			return nil, err
		}
		return wire.FromResult[sdk.Media](*result), nil
	case wire.Method_METHOD_RANK:
		return wire.Answer(request, func(a wire.TextArguments) ([]sdk.Match, error) {
			return host.Rank(ctx, a.Query, a.Texts, a.Limit)
		})
	case wire.Method_METHOD_EMBED:
		return wire.Answer(request, func(a wire.TextArguments) ([][]float32, error) { return host.Embed(ctx, a.Texts) })
	default:
		return refuseCallback(ctx, request)
	}
}

// callbacks are those in progress for one request.
type callbacks struct {
	ctx     context.Context
	stream  *stream
	serve   callbackFunc
	sending sync.Mutex
	cancels sync.Map // callback number to context.CancelFunc
	running sync.WaitGroup
}

func newCallbacks(ctx context.Context, s *stream, serve callbackFunc) *callbacks {
	return &callbacks{ctx: ctx, stream: s, serve: serve}
}

func (c *callbacks) handle(request *wire.Frame) {
	if request.Method == wire.Method_METHOD_CANCEL {
		if cancel, ok := c.cancels.Load(request.Callback); ok {
			cancel.(context.CancelFunc)()
		}
		return
	}
	ctx, cancel := request.Context(c.ctx)
	c.cancels.Store(request.Callback, cancel)
	c.running.Go(func() {
		defer cancel()
		defer c.cancels.Delete(request.Callback)
		reply, err := c.serve(ctx, request)
		if err != nil {
			reply = wire.Failure(sdk.AsError(err, sdk.CodeUpstreamError))
		}
		reply.Callback = request.Callback
		if err := reply.CheckSize(); err != nil {
			reply = wire.Failure(sdk.Errorf(sdk.CodeTooLarge, "the callback ran, but its result is %v", err))
			reply.Callback = request.Callback
		}
		c.sending.Lock()
		defer c.sending.Unlock()
		// A broken stream is reported by the loop that reads it.
		_ = c.stream.Send(reply)
	})
}

// end cancels the callbacks and waits for them, so that none outlives its call.
func (c *callbacks) end() {
	c.stream.cancel()
	for _, cancel := range c.cancels.Range {
		cancel.(context.CancelFunc)()
	}
	c.running.Wait()
}
