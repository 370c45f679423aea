package mcp

import "golang.org/x/sys/unix"

func groupMembers(group int) (pids []int) {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", group) // without it, strays end with the group
	for _, member := range members {
		pids = append(pids, int(member.Proc.P_pid))
	}
	return pids
}

// environment also holds the arguments. It is empty for a process that has gone.
func environment(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}
