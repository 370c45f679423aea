package mcp

import (
	"os"
	"strconv"
	"syscall"
)

func groupMembers(group int) (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, strays end with the group
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if pgid, err := syscall.Getpgid(pid); err == nil && pgid == group {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// environment is empty for a process that has gone.
func environment(pid int) []byte {
	block, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return block
}
