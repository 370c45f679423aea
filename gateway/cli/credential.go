package cli

import "github.com/spf13/cobra"

func (p *program) credentialCommands() []*cobra.Command { return nil }
