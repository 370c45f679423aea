package cli

import "github.com/spf13/cobra"

func (p *program) peopleCommands() []*cobra.Command { return nil }
