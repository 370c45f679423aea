//go:build !linux && !darwin

package mcp

// killMarked has no way to list processes here, so what a dead server left
// behind ends with the plugin's process group.
func killMarked(string) {}
