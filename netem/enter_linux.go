package netem

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Enter runs f on a thread inside a network namespace. Sockets that f opens stay in that namespace;
// goroutines that it starts do not.
func Enter(ns *os.File, f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open("/proc/thread-self/ns/net")
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err := setNamespace(ns); err != nil {
			done <- fmt.Errorf("entering a network namespace: %w", err)
			return
		}
		err = f()
		// A thread that cannot go home stays locked, and so ends with this goroutine.
		if setNamespace(home) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

// setNamespace holds the file open during the call, in case another goroutine closes it.
func setNamespace(ns *os.File) error {
	raw, err := ns.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) }); closed != nil {
		return closed
	}
	return err
}
