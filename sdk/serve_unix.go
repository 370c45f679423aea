//go:build unix

package sdk

import (
	"os"
	"os/signal"
	"syscall"
)

// surviveBrokenPipe keeps a write to a dead gateway's log from ending the process
// before it has ended its children.
func surviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// exitWithGroup ends the process group that the gateway made for the plugin.
func exitWithGroup() {
	_ = syscall.Kill(0, syscall.SIGKILL)
	os.Exit(1)
}
