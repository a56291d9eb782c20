package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// progress is a moment in a drain.
type progress struct {
	at   time.Time
	rows int
	cpu  time.Duration // the server's, user and system
	// database is the CPU time of that process, and idle the time that the machine's cores have had nothing to run.
	database, idle time.Duration
}

func progressOf(pid, rows int) (progress, error) {
	cpu, err := cpuTime(pid)
	return progress{at: time.Now(), rows: rows, cpu: cpu}, err
}

// A span is what was spent between two moments.
type span struct {
	rows                      float64
	took, cpu, database, idle time.Duration
}

func (p progress) since(start progress) span {
	return span{float64(p.rows - start.rows), p.at.Sub(start.at), p.cpu - start.cpu, p.database - start.database, p.idle - start.idle}
}

// capacity is the CPU time that the machine had.
func (s span) capacity() time.Duration { return s.took * time.Duration(runtime.NumCPU()) }

// rest is the CPU time of all but the server and the database, which on a quiet machine is the consumer and the broker.
func (s span) rest() time.Duration { return max(s.capacity()-s.idle-s.cpu-s.database, 0) }

func (s span) microsPerRow(spent time.Duration) float64 { return spent.Seconds() * 1e6 / s.rows }

// idleTime includes waits for the disk, and what a hypervisor has kept back.
func idleTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return 0, err
	}
	var busy, idle, disk, stolen int64
	_, err = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &busy, &busy, &busy, &idle, &disk, &busy, &busy, &stolen)
	return time.Duration(idle+disk+stolen) * tick, err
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
