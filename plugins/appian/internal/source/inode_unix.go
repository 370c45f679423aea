//go:build unix

package source

import (
	"io/fs"
	"syscall"
)

// inode tells apart two files that replaced each other within one tick of the clock.
func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
