package main

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns the CPU time so far of all threads of the given processes, not counting their children.
func cpuTime(pids []int) (total time.Duration, err error) {
	for _, pid := range pids {
		const scheduled = 2 // this is how clock_getcpuclockid(3) names a process's clock
		var spent unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|scheduled), &spent); err != nil {
			return 0, fmt.Errorf("the CPU time of process %d: %w", pid, err)
		}
		total += time.Duration(spent.Nano())
	}
	return total, nil
}
