package credential

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk"
)

func inCredentials(credentials []sdk.Credential) (found []string) {
	for _, c := range credentials {
		found = append(found, c.Secret)
		if c.Type == sdk.Basic && c.Name+c.Secret != "" {
			found = append(found, c.Encoded())
			// Some services take a key as the name, and a filler as the password.
			if len(c.Secret) < minSecret || len(c.Name) >= minUnlikely && !strings.Contains(c.Name, "@") {
				found = append(found, c.Name)
			}
		}
	}
	return found
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|authorization|auth|cookie|_pat|_pass|_pwd)$`)

// NamesSecret reports whether a header or a variable is named like a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }

// inSettings returns an app's credentials, and the settings that are named like one.
func inSettings(app *workspace.App) []string {
	found := finder(inCredentials(configured(app)))
	for _, auth := range app.Auth {
		if auth.ClientSecret != "" {
			client := sdk.Credential{Type: sdk.Basic, Name: url.QueryEscape(auth.ClientID), Secret: url.QueryEscape(auth.ClientSecret)}
			found = append(found, auth.ClientSecret, client.Encoded())
		}
		found.inURL(auth.TokenURL)
	}
	found.inURL(app.BaseURL)
	found.inURL(app.Proxy)
	found.inMap(app.Headers)
	found.inJSON("", gjson.ParseBytes(app.Custom))
	if app.Webhook != nil {
		found = append(found, app.Webhook.Secret)
	}
	if m := app.MCP; m != nil {
		found.inURL(m.URL)
		found.inMap(m.Headers)
		found.inMap(m.Env)
		flag := ""
		for _, word := range m.Command {
			if name, value, joined := strings.Cut(word, "="); joined && NamesSecret(name) {
				found.named(name, value)
			} else if !strings.HasPrefix(word, "-") {
				found.named(flag, word)
			}
			if flag = ""; strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				flag = word
			}
		}
	}
	return found
}

// A finder gathers secrets from settings.
type finder []string

func (f *finder) named(name, value string) {
	f.inURL(value)
	if !NamesSecret(name) {
		return
	}
	// Of "Bearer abc", the secret is "abc". A log shows a PEM key line by line.
	*f = append(*f, value)
	if lines := strings.Split(value, "\n"); len(lines) > 1 {
		*f = append(*f, lines...)
	} else if _, secret, ok := strings.Cut(value, " "); ok {
		*f = append(*f, secret)
	}
}

func (f *finder) inMap(values map[string]string) {
	for name, value := range values {
		f.named(name, value)
	}
}

func (f *finder) inURL(raw string) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return
	}
	// A password such as "postgres" is also the name of much that a reply may mention.
	if password, _ := u.User.Password(); password != u.User.Username() {
		*f = append(*f, password)
	}
	for name, values := range u.Query() {
		if NamesSecret(name) {
			*f = append(*f, values...)
		}
	}
}

func (f *finder) inJSON(name string, value gjson.Result) {
	switch value.Type {
	case gjson.String:
		f.named(name, value.Str)
	case gjson.JSON:
		for key, member := range value.ForEach {
			f.inJSON(cmp.Or(key.Str, name), member)
		}
	}
}
