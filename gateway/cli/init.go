package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

const starterSettings = `# Patchbay's settings. Changes take effect while it runs.
# ${NAME} reads the environment, then the file .env beside this one.

# A spec in specs/ is served without an entry. Add one for its settings:
#
#   github:
#     auth: {type: bearer, token: "${GITHUB_TOKEN}"}
#   files:
#     mcp: {command: [npx, -y, "@modelcontextprotocol/server-filesystem", /srv/docs]}
apps:
`

func (p *program) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Create a workspace", Args: arguments(0, 0),
		Long: "Create a workspace in the folder that --dir names. Files that are already there are kept.",
		RunE: func(*cobra.Command, []string) error {
			if err := os.MkdirAll(filepath.Join(p.dir, workspace.SpecsDir), 0o755); err != nil {
				return err
			}
			settings, err := os.OpenFile(filepath.Join(p.dir, workspace.SettingsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if err == nil {
				_, err = settings.WriteString(starterSettings)
				err = errors.Join(err, settings.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			dir, err := workspace.Locate(p.dir)
			if err != nil {
				return err
			}
			if err := workspace.IgnoreSecrets(dir); err != nil {
				return err
			}
			err = p.show(map[string]string{"dir": dir}, func() { p.printf("The workspace is ready in %s", dir) })
			p.advise("Next, add an OpenAPI spec: %s", p.command("add", "FILE"))
			return err
		},
	}
}
