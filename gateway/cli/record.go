package cli

import (
	"context"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/audit"
	"github.com/patchbay-gateway/patchbay/gateway/internal/invoke"
	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
)

// record audits a change that a command has made, with its subject and its flags.
// Neither may hold a secret. The change stands, so a failure here is only a warning.
func (p *program) record(cmd *cobra.Command, subject ...string) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			subject = append(subject, "--"+flag.Name+"="+flagText(flag))
		}
	})
	err := p.withDatabase(context.WithoutCancel(cmd.Context()), func(_ *workspace.Workspace, db *store.DB) error {
		log := audit.New(db, p.log, 0)
		log.Finish(&audit.Record{
			User: access.Owner, Tool: "cli", App: invoke.OwnApp, Outcome: audit.OK,
			Action: strings.Join(strings.Fields(cmd.CommandPath())[1:], "_"), UserInput: shellquote.Join(subject...),
		})
		return log.Close()
	})
	if err != nil {
		line(p.err, "The change is made, but has no audit record: %v", err)
	}
}

func flagText(flag *pflag.Flag) string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return strings.Join(list.GetSlice(), ",")
	}
	return flag.Value.String()
}
