//go:build unix

package sched

import (
	"syscall"
	"time"
)

// cpuTime returns how much processor time this process has used.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
