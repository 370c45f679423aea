// Package auth decides which of an app's credentials an operation gets, and
// keeps them out of everything else.
package auth

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/plan"
)

// A Set is the credentials that one request carries, each in a place of its own.
type Set []sdk.Credential

// Choose picks the credentials for an operation: those of the first security
// requirement that they meet.
//
// Specs are often wrong about security, and operators seldom. So if no
// requirement is met, everything configured is sent; and a named API key that
// the operation does not mention, such as an API gateway's, is always sent.
func Choose(p *plan.Plan, given []sdk.Credential) (Set, error) {
	if p.Public || len(given) == 0 {
		return nil, nil
	}
	var best Set
	var spent []int
	for _, requirement := range p.Security {
		set, used := meet(requirement, given)
		if len(set) > 0 && len(set) == len(requirement) {
			return set.withUnlisted(p, given), nil
		}
		if len(set) > len(best) {
			best, spent = set, used
		}
	}
	for i, c := range given {
		if !slices.Contains(spent, i) {
			best = best.with(placeByDefault(c, p))
		}
	}
	if len(best) == 0 {
		return nil, sdk.Errorf(sdk.CodeUnavailable, "the app's API key has no name, and the spec does not say where it goes").
			WithHint("set name, and in if it is not a header, in the app's auth in patchbay.yaml")
	}
	return best, nil
}

// meet finds a different credential for as many of the schemes as it can, and
// returns them with their indexes.
func meet(requirement []sdk.AuthScheme, given []sdk.Credential) (set Set, used []int) {
	for _, scheme := range requirement {
		best, bestFit := -1, noFit
		for i, c := range given {
			if f := fit(c, scheme); f > bestFit && !slices.Contains(used, i) {
				best, bestFit = i, f
			}
		}
		if best >= 0 {
			set, used = set.with(place(given[best], scheme)), append(used, best)
		}
	}
	return set, used
}

// How surely a credential is meant for a scheme.
const (
	noFit = iota
	byType
	byName
	byScheme
)

func fit(c sdk.Credential, s sdk.AuthScheme) int {
	switch {
	case c.Scheme != "" && c.Scheme == s.Scheme:
		return byScheme
	case c.Scheme != "":
		return noFit
	case c.Type == sdk.APIKey && s.Type == string(sdk.APIKey) && c.Name == "":
		return byType
	case c.Type == sdk.APIKey && s.Type == string(sdk.APIKey) && strings.EqualFold(c.Name, s.Name):
		return byName
	case c.Type != sdk.APIKey && string(c.Type) == s.Type, c.Type == sdk.Bearer && s.Type == "oauth2":
		return byName
	case c.Type != sdk.APIKey && strings.EqualFold(s.Name, "Authorization"):
		return byType // Swagger 2 has no other way to declare a bearer token.
	}
	return noFit
}

// place completes an API key from the scheme that it is meant for.
func place(c sdk.Credential, s sdk.AuthScheme) sdk.Credential {
	switch {
	case c.Type != sdk.APIKey:
	case s.Type == string(sdk.APIKey):
		c.Name, c.In = cmp.Or(c.Name, s.Name), cmp.Or(c.In, s.In)
	case c.Name == "" && s.Type != string(sdk.Basic):
		c.Type = sdk.Bearer // Many services call their bearer token an API key.
	}
	return c
}

// placeByDefault completes an API key that fits none of an operation's schemes.
func placeByDefault(c sdk.Credential, p *plan.Plan) sdk.Credential {
	for _, scheme := range p.Keys {
		if fit(c, scheme) != noFit {
			return place(c, scheme)
		}
	}
	for _, requirement := range p.Security {
		if len(requirement) == 1 && c.Name == "" && c.Scheme == "" {
			return place(c, requirement[0])
		}
	}
	return c
}

// withUnlisted adds the named API keys that belong to no scheme of the spec.
func (s Set) withUnlisted(p *plan.Plan, given []sdk.Credential) Set {
	for _, c := range given {
		if c.Type != sdk.APIKey || c.Name == "" || c.Scheme != "" {
			continue
		}
		fits := func(scheme sdk.AuthScheme) bool { return fit(c, scheme) != noFit }
		required := slices.ContainsFunc(p.Security, func(r []sdk.AuthScheme) bool { return slices.ContainsFunc(r, fits) })
		if !required && !slices.ContainsFunc(p.Keys, fits) {
			s = s.with(c)
		}
	}
	return s
}

// with adds a credential, unless it has no place or its place is taken.
func (s Set) with(c sdk.Credential) Set {
	if in, name := slot(c); name == "" || s.occupies(in, name) {
		return s
	}
	return append(s, c)
}

func slot(c sdk.Credential) (in sdk.Location, name string) {
	if c.Type != sdk.APIKey {
		return sdk.InHeader, "Authorization"
	}
	return cmp.Or(c.In, sdk.InHeader), c.Name
}

// occupies ignores letter case, as some servers do in queries and cookies too.
func (s Set) occupies(in sdk.Location, name string) bool {
	return slices.ContainsFunc(s, func(c sdk.Credential) bool {
		cIn, cName := slot(c)
		return cIn == in && strings.EqualFold(cName, name)
	})
}

func (s Set) uses(in sdk.Location) bool {
	return slices.ContainsFunc(s, func(c sdk.Credential) bool { return c.Type == sdk.APIKey && c.In == in })
}

// Attach adds the credentials to a request, in place of whatever else has their
// names. It changes the request's header, but not the URL that it pointed to.
func (s Set) Attach(r *http.Request) {
	if s.uses(sdk.InQuery) {
		r.URL = s.Strip(r.URL)
	}
	if s.uses(sdk.InCookie) {
		if rest := s.without(sdk.InCookie, r.Header.Get("Cookie"), ";"); rest != "" {
			r.Header.Set("Cookie", rest)
		} else {
			r.Header.Del("Cookie")
		}
	}
	for _, c := range s {
		c.Attach(r)
	}
}

// Strip returns a copy of u without the query parameters that carry the
// credentials, which servers copy into their redirects and paging links.
func (s Set) Strip(u *url.URL) *url.URL {
	stripped := *u
	stripped.RawQuery = s.without(sdk.InQuery, u.RawQuery, "&")
	return &stripped
}

func (s Set) without(in sdk.Location, list, sep string) string {
	pairs := slices.DeleteFunc(strings.Split(list, sep), func(pair string) bool {
		name, _, _ := strings.Cut(strings.TrimSpace(pair), "=")
		name, _ = url.QueryUnescape(name)
		return s.occupies(in, name)
	})
	return strings.TrimSpace(strings.Join(pairs, sep))
}

// Redact hides the secrets in text that came from the service or the network.
func (s Set) Redact(text string) string {
	// A shorter secret, such as the "x" that some services take for a password,
	// would match ordinary text.
	const shortest = 4
	for _, c := range s {
		if len(c.Secret) >= shortest {
			text = strings.ReplaceAll(text, c.Encoded(), "[redacted]")
			text = strings.ReplaceAll(text, c.Secret, "[redacted]")
		}
	}
	return text
}
