package openapi

import (
	"context"
	"net/http"
	"net/url"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// Hooks let hand-written code adjust what a spec gives. Each may be nil. An
// error from one reaches the caller as an error from [sdk.Connector] does.
type Hooks struct {
	// Manifest may edit, add and remove actions. An action that it adds needs
	// the Plan of one from the spec.
	Manifest func(ctx context.Context, manifest *sdk.Manifest) error

	// Request may edit each request, one for every page, before it is sent.
	// Credentials and configured headers are added afterwards, and only if the
	// URL still has the origin of the operation's server.
	Request func(ctx context.Context, call *sdk.Call, request *Request) error

	// Result returns the result, edited, or another in its place. It also sees
	// replies with an error status, and sees pages once they are joined.
	Result func(ctx context.Context, call *sdk.Call, result *sdk.Result) (*sdk.Result, error)
}

// A Request is an HTTP request that has been made from a call's arguments.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Body may share memory with [sdk.Call.Input]: replace it, do not write to it.
	Body []byte
}
