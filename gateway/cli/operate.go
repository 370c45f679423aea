package cli

import "github.com/spf13/cobra"

func (p *program) operationCommands() []*cobra.Command { return nil }
