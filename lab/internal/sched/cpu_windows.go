package sched

import (
	"syscall"
	"time"
)

// cpuTime returns how much processor time this process has used outside the kernel.
func cpuTime() time.Duration {
	process, err := syscall.GetCurrentProcess()
	must(err)
	var created, exited, kernel, user syscall.Filetime
	must(syscall.GetProcessTimes(process, &created, &exited, &kernel, &user))
	return time.Duration(int64(user.HighDateTime)<<32|int64(user.LowDateTime)) * 100
}
