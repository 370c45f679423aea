package cli

import "github.com/spf13/cobra"

func (p *program) workflowCommands() []*cobra.Command { return nil }
