package send

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

const maxRedirects = 10

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// follow delivers a request and follows its redirects. It differs from
// [http.Client] in never turning a write into a GET whose 200 would pass for
// the write's success.
func (s *Sender) follow(ctx context.Context, x Exchange, hops int) (*sdk.Result, error) {
	a, err := s.deliver(ctx, &x)
	if err != nil || a.location == "" || x.NoRedirects {
		return a.result, err
	}
	// After a write, 302 and 303 mean "done, now see there"; the others mean
	// "not done, ask there".
	seeOther := a.status == http.StatusSeeOther || a.status == http.StatusFound
	done := seeOther && x.Safety != Read
	if done && a.status == http.StatusFound {
		return a.result, nil // Services also send a 302 to their login page.
	}
	next, err := redirected(ctx, x, a, hops)
	if err == nil {
		var result *sdk.Result
		if result, err = s.follow(ctx, next, hops+1); err == nil && (!done || result.Status < http.StatusBadRequest) {
			return result, nil
		}
	}
	if done {
		return a.result, nil // The write must not seem to have failed.
	}
	return nil, err
}

// redirected returns the exchange that a redirect asks for.
func redirected(ctx context.Context, x Exchange, a attempt, hops int) (Exchange, error) {
	target, err := x.URL.Parse(a.location)
	switch {
	case err != nil || (target.Scheme != "http" && target.Scheme != "https"):
		return x, sdk.Errorf(sdk.CodeUpstreamError, "%s answered %d with a Location that is not an HTTP URL", x.URL.Host, a.status)
	case hops == maxRedirects:
		return x, sdk.Errorf(sdk.CodeUpstreamError, "%s redirected more than %d times", x.URL.Host, maxRedirects)
	}
	next := x
	next.URL, next.Header = x.Credentials.Strip(target), x.Header.Clone()
	if a.status == http.StatusSeeOther || a.status == http.StatusFound {
		next.Safety, next.Body = Read, nil
		next.Header.Del("Content-Type")
		if x.Method != http.MethodHead {
			next.Method = http.MethodGet
		}
	}
	if upstream.SameOrigin(x.URL, target) {
		return next, nil
	}

	origin := target.Scheme + "://" + target.Host
	if next.Safety != Read || len(next.Body) > 0 || leadsInward(ctx, x.URL, target) {
		return x, sdk.Errorf(sdk.CodeUpstreamError, "%s redirected the request to %s, which is not the app's origin, so it was not followed", x.URL.Host, origin).
			WithHint("if the service has moved, set the app's base_url")
	}
	// Another origin gets nothing that is the app's or the caller's, and cannot
	// get the credentials used by redirecting back.
	next.Home, next.Header = nil, http.Header{}
	for _, name := range [...]string{"Accept", "Range"} {
		if values := x.Header[name]; values != nil {
			next.Header[name] = values
		}
	}
	// A signed URL may have a parameter of the same name as the app's key.
	if x.Credentials.Redact(target.RawQuery) == target.RawQuery {
		next.URL = target
	}
	return next, nil
}

// leadsInward reports whether a redirect would let a service reach a network
// that it is not part of. A name that does not resolve here is left to the proxy.
func leadsInward(ctx context.Context, from, to *url.URL) bool {
	depth := depthOf(ctx, to)
	return depth > internet && depth > depthOf(ctx, from)
}

// How far inside the gateway's surroundings an address lies.
const (
	internet = iota
	intranet
	loopback
	linkLocal // where clouds keep a machine's own credentials
)

func depthOf(ctx context.Context, u *url.URL) int {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	depths := []int{internet}
	for _, address := range addresses {
		depths = append(depths, addressDepth(address))
	}
	return slices.Max(depths)
}

func addressDepth(a netip.Addr) int {
	switch a = a.Unmap(); {
	case a.IsLinkLocalUnicast():
		return linkLocal
	case a.IsLoopback(), a.IsUnspecified():
		return loopback
	case a.IsPrivate(), netip.MustParsePrefix("100.64.0.0/10").Contains(a):
		return intranet
	}
	return internet
}
