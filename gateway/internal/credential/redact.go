package credential

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	mask = "[redacted]"
	// A secret shorter than minInside turns up in ordinary words, so it is masked
	// only where it is a whole value. One shorter than minSecret is a filler,
	// like the "x" that some services want as the password beside a key.
	minInside = 8
	minSecret = 4
)

// Secrets are the texts that a reply must not repeat. Services echo them, most
// often in their errors.
type Secrets []string

// SecretsOf gathers the secrets of one call: its credentials, and the settings
// that are named like one.
func SecretsOf(app *workspace.App, credentials []sdk.Credential) Secrets {
	var s Secrets
	for _, c := range credentials {
		s.add(c.Secret)
		if c.Type == sdk.Basic {
			s.add(c.Encoded())
			if len(c.Secret) < minSecret {
				s.add(c.Name)
			}
		}
	}
	s.addNamed(app.Headers)
	if app.MCP != nil {
		s.addNamed(app.MCP.Headers)
		s.addNamed(app.MCP.Env)
	}
	if app.Webhook != nil {
		s.add(app.Webhook.Secret)
	}
	// A secret may hold another; masking the shorter first would leave the rest.
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return s
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|authorization|auth|cookie|_pat|_pass|_pwd)$`)

// NamesSecret reports whether a header or a variable is named like a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }

func (s *Secrets) addNamed(values map[string]string) {
	for name, value := range values {
		if NamesSecret(name) {
			// Of "Bearer abc", the secret is "abc".
			s.add(value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
}

func (s *Secrets) add(secret string) {
	if len(secret) < minSecret {
		return
	}
	for _, form := range [...]string{secret, url.QueryEscape(secret), url.PathEscape(secret)} {
		if !slices.Contains(*s, form) {
			*s = append(*s, form)
		}
	}
}

// Text masks the secrets in a text.
func (s Secrets) Text(text string) string {
	for _, secret := range s {
		if len(secret) >= minInside || text == secret {
			text = strings.ReplaceAll(text, secret, mask)
		}
	}
	return text
}

// JSON masks the secrets in a compact JSON value, however its strings are escaped.
func (s Secrets) JSON(doc sdk.JSON) sdk.JSON {
	if !slices.ContainsFunc(s, func(secret string) bool { return bytes.Contains(doc, []byte(neverEscaped(secret))) }) {
		return doc
	}
	var out []byte
	var copied int64
	decoder := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true))
	for {
		var token jsontext.Value
		var err error
		if kind := decoder.PeekKind(); kind == '"' || kind == '0' {
			token, err = decoder.ReadValue()
		} else {
			_, err = decoder.ReadToken()
		}
		if err != nil {
			return append(out, doc[copied:]...)
		}
		text := []byte(token)
		if token.Kind() == '"' {
			text, _ = jsontext.AppendUnquote(nil, token)
		}
		if masked := s.Text(string(text)); masked != string(text) {
			end := decoder.InputOffset()
			out, _ = jsontext.AppendQuote(append(out, doc[copied:end-int64(len(token))]...), masked)
			copied = end
		}
	}
}

// neverEscaped returns the longest run of a secret that JSON encoders leave as
// it is, which lets a plain search rule out almost every reply.
func neverEscaped(secret string) (longest string) {
	for run := range strings.FieldsFuncSeq(secret, func(r rune) bool {
		return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.')
	}) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// Result masks the secrets in a result, in place.
func (s Secrets) Result(r *sdk.Result) {
	r.Body, r.Meta = s.JSON(r.Body), s.JSON(r.Meta)
	for name, value := range r.Headers {
		r.Headers[name] = s.Text(value)
	}
	for i := range r.Media {
		media := &r.Media[i]
		media.Name = s.Text(media.Name)
		for _, secret := range s {
			// The length is kept, so that offsets inside the file still hold.
			if len(secret) >= minInside && bytes.Contains(media.Data, []byte(secret)) {
				media.Data = bytes.ReplaceAll(media.Data, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
			}
		}
	}
}

// Error returns a copy of an error with the secrets masked.
func (s Secrets) Error(e *sdk.Error) *sdk.Error {
	masked := *e
	masked.Message, masked.Hint = s.Text(e.Message), s.Text(e.Hint)
	masked.Problems = slices.Clone(e.Problems)
	for i := range masked.Problems {
		masked.Problems[i].Message = s.Text(masked.Problems[i].Message)
	}
	return &masked
}
