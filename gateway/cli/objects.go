package cli

import "github.com/spf13/cobra"

func (p *program) objectCommands() []*cobra.Command { return nil }
