package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/gateway/internal/mcpserver"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

// A client is an AI client whose settings connect can print.
type client struct {
	name string
	// key holds the servers in its settings, which go where place says.
	key, place string
}

func clients() []client {
	return []client{
		{"claude-code", "mcpServers", ".mcp.json in your project"},
		{"claude-desktop", "mcpServers", "claude_desktop_config.json (Settings, Developer, Edit Config), then restart Claude"},
		{"cursor", "mcpServers", "~/.cursor/mcp.json"},
		{"vscode", "servers", ".vscode/mcp.json in your project"},
	}
}

// A serverEntry is how clients describe an MCP server.
type serverEntry struct {
	Type    string            `json:"type"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (p *program) connectCommand() *cobra.Command {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	var agentName, mode string
	cmd := &cobra.Command{
		Use: "connect CLIENT", Short: "Print the settings for an AI client",
		Long: "Print the settings with which a client starts Patchbay over stdio. CLIENT is one of " + strings.Join(names, ", ") + ".",
		Args: arguments(1, 1), ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			i := slices.IndexFunc(names, func(name string) bool {
				return strings.EqualFold(strings.ReplaceAll(name, "-", ""), strings.NewReplacer("-", "", " ", "").Replace(args[0]))
			})
			if i < 0 {
				return fmt.Errorf("CLIENT is one of %s, not %q", strings.Join(names, ", "), args[0])
			}
			if err := checkMode(mode); err != nil {
				return err
			}
			entry, err := p.stdioEntry(agentName, mode)
			if err != nil {
				return err
			}
			return p.printConnection(clients()[i], entry)
		},
	}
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

func (p *program) printConnection(c client, entry serverEntry) error {
	defer p.advise("\nThe client starts Patchbay without your shell's variables, so keep secrets in %s.", workspace.EnvFile)
	if c.name == "claude-code" && !p.json {
		p.advise("Run this:\n")
		p.printf("%s", shellquote.Join(slices.Concat([]string{"claude", "mcp", "add", "patchbay", "--", entry.Command}, entry.Args)...))
		return nil
	}
	p.advise("Add this to %s:\n", c.place)
	return p.printJSON(map[string]any{c.key: map[string]serverEntry{"patchbay": entry}})
}
