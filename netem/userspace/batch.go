//go:build linux

package userspace

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is the most transfers that one system call makes.
const batchSize = 64

// transfer is one frame to read from a port or to write to it.
type transfer struct {
	fd     int
	frame  frame
	result int // the size, or minus an errno
}

// batch makes many transfers in one system call, which is most of what a packet costs. TUN has no
// recvmmsg, and Docker forbids io_uring; but io_submit takes any descriptors, and on ones that
// never block it has finished when it returns.
type batch struct {
	context   uintptr // 0 if the kernel has no AIO to offer
	transfers []transfer
	requests  [batchSize]iocb
	pointers  [batchSize]*iocb
	events    [batchSize]ioEvent
}

// iocb and ioEvent are those of linux/aio_abi.h.
type iocb struct {
	data          uint64
	_             [2]uint32
	opcode        uint16
	_             int16
	fd            uint32
	buffer, bytes uint64
	_             [3]uint64
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

// direction is a system call, and the opcode that does the same.
type direction struct {
	call   uintptr
	opcode uint16
}

var reading, writing = direction{unix.SYS_READ, 0}, direction{unix.SYS_WRITE, 1}

func newBatch() *batch {
	b := &batch{transfers: make([]transfer, 0, batchSize)}
	for i := range b.pointers {
		b.pointers[i] = &b.requests[i]
	}
	_, _, _ = unix.Syscall(unix.SYS_IO_SETUP, batchSize, uintptr(unsafe.Pointer(&b.context)), 0)
	return b
}

func (b *batch) add(fd int, f frame) { b.transfers = append(b.transfers, transfer{fd: fd, frame: f}) }

func (b *batch) room() int { return batchSize - len(b.transfers) }

// run makes the transfers in order and returns them, to be used before the next add.
// Nothing here blocks, so Go's scheduler need not be told.
func (b *batch) run(d direction) []transfer {
	all := b.transfers
	b.transfers = all[:0]
	done := 0
	if len(all) > 2 && b.context != 0 {
		done = b.submit(d, all)
	}
	for i := done; i < len(all); i++ {
		t := &all[i]
		n, _, errno := unix.RawSyscall(d.call, uintptr(t.fd), uintptr(unsafe.Pointer(&t.frame[0])), uintptr(len(t.frame)))
		if t.result = int(n); errno != 0 {
			t.result = -int(errno)
		}
	}
	return all
}

// submit returns how many of the transfers the kernel took.
func (b *batch) submit(d direction, all []transfer) int {
	for i, t := range all {
		b.requests[i] = iocb{data: uint64(i), opcode: d.opcode, fd: uint32(t.fd), buffer: uint64(uintptr(unsafe.Pointer(&t.frame[0]))), bytes: uint64(len(t.frame))}
	}
	taken, _, errno := unix.RawSyscall(unix.SYS_IO_SUBMIT, b.context, uintptr(len(all)), uintptr(unsafe.Pointer(&b.pointers)))
	if errno != 0 {
		return 0
	}
	// The events are there already, so this can neither wait nor be interrupted.
	_, _, _ = unix.RawSyscall6(unix.SYS_IO_GETEVENTS, b.context, taken, taken, uintptr(unsafe.Pointer(&b.events)), 0, 0)
	for _, e := range b.events[:taken] {
		all[e.data].result = int(e.result)
	}
	return int(taken)
}

func (b *batch) close() {
	if b.context != 0 {
		_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, b.context, 0, 0)
	}
}
