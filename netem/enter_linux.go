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
	return away(func() error { return setNamespace(ns) }, f)
}

// NewNamespace makes an empty network namespace, which lasts as long as the file or a socket in it.
func NewNamespace() (ns *os.File, err error) {
	err = away(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns, err = os.Open(ownNamespace)
		return err
	})
	return ns, err
}

const ownNamespace = "/proc/thread-self/ns/net"

// away runs f on a thread that leave has moved to another namespace.
func away(leave, f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(ownNamespace)
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err := leave(); err != nil {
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
	if raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) }) != nil {
		return os.ErrClosed
	}
	return err
}
