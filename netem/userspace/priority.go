//go:build linux

package userspace

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// prioritized is set once the process has processors to spare.
var prioritized atomic.Bool

// Prioritize makes the switches that this process starts from now on wake on time on a busy machine, as far
// as it is allowed to. With CAP_SYS_NICE each loop gets a real-time thread. All other threads get the
// shortest time slice, with which Linux 6.12 and later run them ahead of others, and the greatest weight.
func Prioritize() {
	// The loop must find a free processor of Go's whenever it wakes.
	runtime.GOMAXPROCS(runtime.NumCPU() + 4)
	prioritized.Store(true)
	debug.SetGCPercent(400)                     // each collection stops the loop twice, for up to milliseconds
	threads, _ := os.ReadDir("/proc/self/task") // later threads inherit from these
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		attr := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: -20, Runtime: uint64(100 * time.Microsecond)}
		if unix.SchedSetAttr(id, &attr, 0) != nil {
			attr.Nice = 0
			_ = unix.SchedSetAttr(id, &attr, 0)
		}
	}
}

// goRealTime binds the calling goroutine, for good, to a thread that runs ahead of all ordinary ones.
// A kernel with real-time group scheduling gives a container no SCHED_FIFO time, but lets it
// reserve a share of a core with SCHED_DEADLINE, and use more than that while no other has a claim.
func goRealTime() {
	runtime.LockOSThread()
	const period = uint64(2 * time.Millisecond)
	for _, attr := range []unix.SchedAttr{
		{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK},
		{Policy: unix.SCHED_DEADLINE, Runtime: period * 2 / 5, Deadline: period, Period: period, Flags: unix.SCHED_FLAG_RESET_ON_FORK | unix.SCHED_FLAG_RECLAIM},
	} {
		if unix.SchedSetAttr(0, &attr, 0) == nil {
			return
		}
	}
	runtime.UnlockOSThread()
}
