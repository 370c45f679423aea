package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/kballard/go-shellquote"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/gateway/internal/credential"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

// A server is an entry of a desktop client's settings.
type server struct {
	Type      string            `json:"type"`
	Command   string            `json:"command"`
	Args      []string          `json:"args"`
	Env       map[string]any    `json:"env"`
	Cwd       string            `json:"cwd"`
	URL       string            `json:"url"`
	ServerURL string            `json:"serverUrl"`
	Headers   map[string]string `json:"headers"`
	Disabled  bool              `json:"disabled"`
}

// A serverList is the servers of a client's settings, or why they cannot be read.
type serverList struct {
	servers map[string]server
	err     error
}

// readServers returns nil if the file is not a client's settings.
func readServers(path string) *serverList {
	text, err := workspace.ReadText(path)
	if err != nil {
		return nil
	}
	// The editors allow comments and trailing commas.
	data, syntaxErr := hujson.Standardize([]byte(text))
	if syntaxErr != nil {
		if strings.Contains(text, `"mcpServers"`) && !strings.Contains(text, "openapi") {
			return &serverList{err: fmt.Errorf("%s: %w", path, syntaxErr)}
		}
		return nil
	}
	for _, key := range []string{"mcpServers", "servers", "mcp.servers"} {
		if found := gjson.GetBytes(data, key); found.IsObject() {
			list := new(serverList)
			if err := json.Unmarshal([]byte(found.Raw), &list.servers); err != nil {
				list.err = fmt.Errorf("%s: %s: %w", path, key, err)
			}
			return list
		}
	}
	return nil
}

func addServers(w *workspace.Workspace, list *serverList) (names, notes []string, err error) {
	if list.err != nil {
		return nil, nil, list.err
	}
	// Each entry goes to the top, so the last is added first.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(list.servers))) {
		s, name := list.servers[key], Slug(key)
		var skip string
		switch {
		case s.Disabled:
			skip = "it is disabled"
		case name == "" || w.AppNamed(name) != "" || slices.Contains(names, name):
			skip = "there is already an app of that name"
		case slices.Contains(s.Args, "--stdio") && strings.HasSuffix(s.Command, "patchbay"):
			skip = "it is Patchbay itself"
		case s.Command == "" && s.URL == "" && s.ServerURL == "":
			skip = "it has neither a command nor a URL"
		}
		if skip != "" {
			notes = append(notes, fmt.Sprintf("Left out %s: %s.", key, skip))
			continue
		}
		c := &conversion{workspace: w, app: name}
		mcp := c.convert(s)
		if err := cmp.Or(c.err, workspace.AddApp(w.Dir, name, workspace.Setting{Key: "mcp", Value: mcp})); err != nil {
			return names, notes, err
		}
		names, notes = append(names, name), append(notes, c.notes...)
	}
	if len(names) == 0 {
		return nil, notes, errors.New("the file has no server to add")
	}
	return names, notes, nil
}

// A conversion turns one server into an app's settings, and moves its secrets to .env.
type conversion struct {
	workspace *workspace.Workspace
	app       string
	notes     []string
	err       error
}

func (c *conversion) convert(s server) upstream.MCP {
	if s.Command == "" {
		mcp := upstream.MCP{URL: c.text(cmp.Or(s.URL, s.ServerURL)), Headers: map[string]string{}}
		if s.Type == "sse" {
			mcp.Transport = s.Type
		}
		for name, value := range s.Headers {
			mcp.Headers[name] = c.named(name, value)
		}
		return mcp
	}
	words := []string{s.Command}
	// Some clients take a whole command line as the command.
	if _, err := os.Stat(s.Command); err != nil && len(s.Args) == 0 {
		if split, err := shellquote.Split(s.Command); err == nil && len(split) > 0 {
			words = split
		}
	}
	mcp := upstream.MCP{Cwd: c.text(s.Cwd), Env: map[string]string{}}
	for _, word := range append(words, s.Args...) {
		mcp.Command = append(mcp.Command, c.text(word))
	}
	for name, value := range s.Env {
		text, isText := value.(string)
		if encoded, _ := json.Marshal(value); !isText {
			text = string(encoded)
		}
		mcp.Env[name] = c.named(name, text)
	}
	return mcp
}

// clientVariable matches the editors' ${env:NAME}, ${input:name} and ${userHome}.
var clientVariable = regexp.MustCompile(`\$\{(?:(env|input):([^}]+)|userHome|workspaceFolder)\}`)

// text rewrites a client's variables as the workspace's.
func (c *conversion) text(text string) string {
	return clientVariable.ReplaceAllStringFunc(text, func(match string) string {
		switch m := clientVariable.FindStringSubmatch(match); {
		case m[1] == "env":
			return "${" + m[2] + "}"
		case m[1] == "input":
			return "${" + workspace.VariableName(c.app, m[2]) + "}"
		case match == "${userHome}":
			return "${HOME}"
		default:
			return "."
		}
	})
}

// named converts the value of a header or a variable, which may be a secret.
func (c *conversion) named(name, value string) string {
	if value == "" || strings.Contains(value, "${") || !credential.NamesSecret(name) {
		return c.text(value)
	}
	variable := workspace.VariableName(c.app, name)
	c.err = cmp.Or(c.err, workspace.AddVariable(c.workspace.Dir, variable, value))
	c.notes = append(c.notes, fmt.Sprintf("Moved %s of %s to %s, as %s.", name, c.app, workspace.EnvFile, variable))
	return "${" + variable + "}"
}
