package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// progress is a moment in a drain.
type progress struct {
	at   time.Time
	rows int
	cpu  time.Duration // the server's, user and system
}

func progressOf(pid, rows int) (progress, error) {
	cpu, err := cpuTime(pid)
	return progress{at: time.Now(), rows: rows, cpu: cpu}, err
}

// cpuTime reads Linux's clock of another process, which is finer than the ticks in /proc.
func cpuTime(pid int) (time.Duration, error) {
	const scheduledTime = 2
	var spent unix.Timespec
	err := unix.ClockGettime(^int32(pid)<<3|scheduledTime, &spent)
	return time.Duration(spent.Nano()), err
}

// peakMemory is the most bytes that the process has had resident.
func peakMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10, err
}
