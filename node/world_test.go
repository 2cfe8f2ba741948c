package node

import (
	"io"
	"syscall"
	"testing"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/tests/sure"
)

type ack struct{}

func (*ack) Class() machine.Class { return machine.Other }

// tally is a machine that counts what it receives.
type tally struct{ received int }

func (m *tally) Receive(control.Addr, machine.Message) { m.received++ }
func (*tally) Handle(control.Request) error            { return nil }
func (*tally) View() control.View                      { return control.View{} }

// Nothing watches this world's socket, as in a node that has yet to get a core.
func TestATimerWaitsForTheDatagramsThatCameBeforeIt(t *testing.T) {
	ends := sure.Get(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0))(t)
	sure.OK(t, syscall.SetNonblock(ends[0], true))
	m, w := new(tally), newWorld(io.Discard)
	w.socket, w.overlay = &socket{fd: ends[0]}, &machine.Overlay{
		Messages: []machine.Message{(*ack)(nil)},
		New:      func(machine.Env, control.Start) (machine.Machine, error) { return m, nil },
	}
	t.Cleanup(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.socket.fd, _, _ = -1, syscall.Close(ends[0]), syscall.Close(ends[1])
	})
	w.mu.Lock()
	w.host = sure.Get(machine.NewHost(w, nil, w.overlay, control.Start{}))(t)
	w.mu.Unlock()

	for range 3 {
		sure.Get(syscall.Write(ends[1], sure.Get(w.overlay.Encode(new(ack)))(t)))(t)
	}
	received := make(chan int)
	w.After(0, func() { received <- m.received })
	if got := <-received; got != 3 {
		t.Errorf("the timer came after %d of 3 datagrams", got)
	}
}
