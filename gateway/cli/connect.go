package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/gateway/internal/mcpserver"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

// A client is an AI client whose settings connect can print.
type client struct {
	name string
	// key holds the servers in its settings, which go where place says.
	key, place string
	// stdioOnly is for a client whose settings cannot hold a URL with a key.
	stdioOnly bool
}

func clients() []client {
	return []client{
		{"claude-code", "mcpServers", ".mcp.json in your project", false},
		{"claude-desktop", "mcpServers", "claude_desktop_config.json (Settings, Developer, Edit Config), then restart Claude", true},
		{"cursor", "mcpServers", "~/.cursor/mcp.json", false},
		{"vscode", "servers", ".vscode/mcp.json in your project", false},
	}
}

// A serverEntry is how clients describe an MCP server.
type serverEntry struct {
	Type    string            `json:"type"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (p *program) connectCommand() *cobra.Command {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	var (
		agentName, mode, base, expires string
		overHTTP                       bool
	)
	cmd := &cobra.Command{
		Use: "connect CLIENT", Short: "Print the settings for an AI client",
		Long: "Print the settings with which a client starts Patchbay over stdio or, with --http, reaches a server\n" +
			"with a new key that acts for the workspace's owner. CLIENT is one of " + strings.Join(names, ", ") + ".",
		Args: arguments(1, 1), ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			i := slices.IndexFunc(names, func(name string) bool {
				return strings.EqualFold(strings.ReplaceAll(name, "-", ""), strings.NewReplacer("-", "", " ", "").Replace(args[0]))
			})
			if i < 0 {
				return fmt.Errorf("CLIENT is one of %s, not %q", strings.Join(names, ", "), args[0])
			}
			if err := checkMode(mode); err != nil {
				return err
			}
			if overHTTP {
				return p.connectOverHTTP(cmd.Context(), clients()[i], agentName, mode, base, expires)
			}
			if cmd.Flags().Changed("url") || cmd.Flags().Changed("expires") {
				return errors.New("--url and --expires go with --http")
			}
			entry, err := p.stdioEntry(agentName, mode)
			if err != nil {
				return err
			}
			defer p.advise("\nThe client starts Patchbay without your shell's variables, so keep secrets in %s.", workspace.EnvFile)
			return p.printConnection(clients()[i], entry)
		},
	}
	cmd.Flags().BoolVar(&overHTTP, "http", false, "connect to a running server, with a new key")
	cmd.Flags().StringVar(&base, "url", "", "the server's `base` URL (default public_url, or else http://"+defaultListen+")")
	expiresFlag(cmd, &expires)
	agentFlag(cmd, &agentName)
	modeFlag(cmd, &mode)
	return cmd
}

// stdioEntry uses absolute paths, since clients start it in any folder and with
// almost no environment.
func (p *program) stdioEntry(agentName, mode string) (serverEntry, error) {
	dir, err := workspace.Locate(p.dir)
	if err != nil {
		return serverEntry{}, err
	}
	path, err := executable()
	entry := serverEntry{Type: "stdio", Command: path, Args: []string{"serve", "--stdio", "--dir", dir}}
	if agentName != agent.DefaultName {
		entry.Args = append(entry.Args, "--agent", agentName)
	}
	if mode != string(mcpserver.AgentMode) {
		entry.Args = append(entry.Args, "--mode", mode)
	}
	return entry, err
}

func (p *program) connectOverHTTP(ctx context.Context, c client, agentName, mode, base, expires string) error {
	lifetime, err := parseLifetime(expires)
	if err != nil {
		return err
	}
	var endpoint *url.URL
	key, err := withPeople(ctx, p, func(people *access.People, w *workspace.Workspace) (_ access.NewKey, err error) {
		if endpoint, err = mcpURL(cmp.Or(base, w.PublicURL, "http://"+defaultListen), agentName, mode); err != nil {
			return access.NewKey{}, err
		}
		return people.CreateKey(ctx, access.Admin(), access.KeyRequest{ForOwner: true, Agents: []string{agentName}, Label: c.name, Lifetime: lifetime})
	})
	if err != nil {
		return err
	}
	defer p.advise("\nThis holds a key, so keep it out of version control. To end it: %s\nThe server must be running: %s",
		p.command("key", "revoke", key.ID), p.command("serve"))
	if !c.stdioOnly {
		return p.printConnection(c, serverEntry{Type: "http", URL: endpoint.String(), Headers: map[string]string{"Authorization": "Bearer " + key.Secret}})
	}
	// The bridge fills in the variable, which keeps the key out of the list of processes.
	bridge := serverEntry{
		Type: "stdio", Command: "npx", Env: map[string]string{"PATCHBAY_AUTHORIZATION": "Bearer " + key.Secret},
		Args: []string{"-y", "mcp-remote", endpoint.String(), "--transport", "http-only", "--header", "Authorization:${PATCHBAY_AUTHORIZATION}"},
	}
	if endpoint.Scheme == "http" {
		bridge.Args = append(bridge.Args, "--allow-http")
	}
	p.advise("This client reaches a server through the npm package mcp-remote, which needs Node.js. On this machine, leave out --http.")
	return p.printConnection(c, bridge)
}

// mcpURL returns where an agent is served in a mode.
func mcpURL(base, agentName, mode string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" ||
		strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/mcp") {
		return nil, errors.New("--url is the server's base, such as https://gateway.example.com; --agent and --mode give the path")
	}
	if agentName == agent.DefaultName && mode == string(mcpserver.AgentMode) {
		return u.JoinPath("mcp"), nil
	}
	return u.JoinPath(mode, url.PathEscape(agentName), "mcp"), nil
}

func (p *program) printConnection(c client, entry serverEntry) error {
	if c.name == "claude-code" && !p.json {
		p.advise("Run this:\n")
		words := append([]string{"patchbay", "--", entry.Command}, entry.Args...)
		if entry.URL != "" {
			words = []string{"--transport", "http", "patchbay", entry.URL, "--header", "Authorization: " + entry.Headers["Authorization"]}
		}
		p.printf("claude mcp add %s", shellquote.Join(words...))
		return nil
	}
	p.advise("Add this to %s:\n", c.place)
	return p.printJSON(map[string]any{c.key: map[string]serverEntry{"patchbay": entry}})
}
