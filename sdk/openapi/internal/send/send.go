// Package send delivers a prepared request: it follows redirects, repeats what
// is safe to repeat, and says of each failure whether the service may have acted.
package send

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/auth"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/reply"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/request"
	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

const defaultRetries = 2

// Safety says whether a request may be sent again once it may have arrived.
type Safety int

// The degrees of safety. They follow the action, not the method: a GET may be
// a write, and a POST a read.
const (
	Write Safety = iota
	// KeyedWrite carries an idempotency key.
	KeyedWrite
	Read
)

// An Exchange is a request, and the terms on which it is sent.
type Exchange struct {
	// Request's header is changed in sending.
	request.Request
	Safety Safety
	// Home is the origin that gets Credentials and the configured headers.
	Home        *url.URL
	Credentials auth.Set
	// Limit is the size of the largest reply.
	Limit int64
	// NoRedirects makes a redirect the result.
	NoRedirects bool
}

// A Sender sends one app's requests. It may be used concurrently.
type Sender struct {
	transport *http.Transport
	reader    reply.Reader
	headers   http.Header
	host      string
	retries   int
	defaults  http.Header
}

// New returns a sender with the settings' transport, headers and retries.
func New(settings upstream.Settings) (*Sender, error) {
	transport, err := settings.Transport()
	if err != nil {
		return nil, err
	}
	transport.DisableCompression = true // The reader knows more codings.
	s := &Sender{
		transport: transport, headers: http.Header{}, retries: defaultRetries,
		defaults: http.Header{"User-Agent": {"Patchbay"}, "Accept": {"application/json, */*;q=0.8"}, "Accept-Encoding": {reply.Codings}},
	}
	if settings.Retries != nil {
		if s.retries = *settings.Retries; s.retries < 0 || s.retries > maxRetries {
			return nil, fmt.Errorf("retries must be from 0 to %d", maxRetries)
		}
	}
	for name, value := range settings.Headers {
		switch value = strings.TrimSpace(value); {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("headers: %q needs a name without spaces or colons, and a value on one line", name)
		case strings.EqualFold(name, "Host"):
			s.host = value
		default:
			s.headers[http.CanonicalHeaderKey(name)] = []string{value}
		}
	}
	return s, nil
}

// Close closes idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Send returns the service's reply, whatever its status, or else an
// [*sdk.Error]. No secret is in the error, or in the result's headers.
func (s *Sender) Send(ctx context.Context, x Exchange) (*sdk.Result, error) {
	result, err := s.follow(ctx, x, 0)
	if err != nil {
		failure := sdk.AsError(err, sdk.CodeUpstreamError)
		failure.Message = x.Credentials.Redact(failure.Message)
		return nil, failure
	}
	for name, value := range result.Headers {
		result.Headers[name] = x.Credentials.Redact(value)
	}
	return result, nil
}

// prepare adds what the app's own origin gets besides the caller's arguments.
func (s *Sender) prepare(x *Exchange) http.Request {
	r := http.Request{Method: x.Method, URL: x.URL, Header: x.Header}
	if r.Header["Range"] != nil {
		// A range of a compressed file cannot be decompressed.
		r.Header.Set("Accept-Encoding", "identity")
	}
	for name, values := range s.defaults {
		if r.Header[name] == nil {
			r.Header[name] = values
		}
	}
	if x.Home == nil || !upstream.SameOrigin(x.Home, x.URL) {
		return r
	}
	r.Host = s.host
	for name, values := range s.headers {
		if name == "Cookie" {
			values = []string{joinCookies(values[0], r.Header.Get(name))}
		}
		r.Header[name] = values
	}
	x.Credentials.Attach(&r)
	return r
}

// joinCookies adds to the configured cookies those given under other names.
func joinCookies(configured, given string) string {
	taken := ";" + strings.ReplaceAll(configured, " ", "")
	for cookie := range strings.SplitSeq(given, "; ") {
		if name, _, ok := strings.Cut(cookie, "="); ok && !strings.Contains(taken, ";"+name+"=") {
			configured += "; " + cookie
		}
	}
	return configured
}

// An attempt is the outcome of sending a request once.
type attempt struct {
	result *sdk.Result
	err    error
	// status is set if the reply began, even if its body then failed.
	status int
	// unsent is proof that a write did not leave this process.
	unsent bool
	// location is where a redirect leads.
	location string
}

func (s *Sender) attempt(ctx context.Context, x *Exchange, prepared *http.Request) attempt {
	var watch *writeWatch
	if x.Safety != Read {
		ctx, watch = watchWrite(ctx, x.Safety)
		defer watch.cancel(nil)
	}
	r := prepared.WithContext(ctx)
	setBody(r, x.Body)
	resp, err := s.transport.RoundTrip(r)
	if err != nil {
		return attempt{err: err, unsent: watch != nil && !watch.connected.Load()}
	}
	defer resp.Body.Close()
	a := attempt{status: resp.StatusCode}
	if isRedirect(a.status) {
		a.location = resp.Header.Get("Location")
	}
	a.result, a.err = s.reader.Read(ctx, resp, x.Limit)
	return a
}

// failure explains why an exchange gave no result. arrived says that this
// attempt or an earlier one may have reached the service.
func failure(ctx context.Context, x *Exchange, a attempt, arrived bool) error {
	host, write := x.URL.Host, x.Safety != Read
	late := errors.Is(ctx.Err(), context.DeadlineExceeded)
	cause := describe(a.err)
	if late {
		cause = "the app's timeout passed"
	}
	var landed string
	if write && a.status != 0 {
		landed = fmt.Sprintf("; the request did reach the service, which answered %d, so do not repeat it", a.status)
	}
	switch {
	case errors.Is(a.err, reply.ErrTooLarge):
		return sdk.Errorf(sdk.CodeTooLarge, "the reply is over limits.upstream_bytes (%d)%s", x.Limit, landed).
			WithHint("ask for less with the action's filters or page size, or raise limits.upstream_bytes")
	case errors.Is(a.err, reply.ErrCorrupt):
		return sdk.Errorf(sdk.CodeUpstreamError, "%v%s", a.err, landed)
	case write && a.status != 0:
		return unknown("%s answered %d, but the rest of its reply was lost: %s", host, a.status, cause)
	case write && arrived:
		return unknown("the request may have reached %s, but no reply came: %s", host, cause)
	case late && !write:
		return sdk.Errorf(sdk.CodeTimeout, "%s did not answer within the app's timeout", host).
			WithHint("try again, ask for less, or raise the app's timeout")
	case write:
		return sdk.Errorf(sdk.CodeUnavailable, "cannot reach %s, so nothing was sent: %s", host, cause).WithHint("%s", remedy(a.err))
	default:
		return sdk.Errorf(sdk.CodeUnavailable, "no reply from %s: %s", host, cause).WithHint("%s", remedy(a.err))
	}
}

func unknown(format string, args ...any) error {
	return sdk.Errorf(sdk.CodeOutcomeUnknown, format, args...).
		WithHint("read the service's state to see whether the change was made before you repeat the call")
}

func describe(err error) string {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errReplay) {
		return "the connection was closed"
	}
	return err.Error()
}

func remedy(err error) string {
	if isUntrusted(err) {
		return "if the service uses a private authority, name its certificate in the app's tls.ca"
	}
	return "check that the service is up, and the app's base_url, proxy and tls settings"
}
