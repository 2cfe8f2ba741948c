//go:build linux

package userspace

import (
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// prioritized is set once the process has processors to spare.
var prioritized atomic.Bool

// Prioritize makes this process wake on time on a busy machine, as far as it is allowed to. Its
// threads get the shortest time slice, with which Linux 6.12 and later run them ahead of others, and,
// with CAP_SYS_NICE, the greatest weight. In a container, the container's CPU weight must be high too.
func Prioritize() {
	// The loop must find a free processor of Go's whenever it wakes.
	runtime.GOMAXPROCS(runtime.NumCPU() + 4)
	prioritized.Store(true)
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
