package machine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

// viewDelay is how long changes gather before the lab gets a view: longer costs the judge
// precision, shorter costs events.
const viewDelay = 50 * time.Millisecond

// Host runs one machine in a World. It counts messages, reports views and applies malice, so that
// every overlay gets them alike in every runtime.
type Host struct {
	world    World
	notary   Notary
	overlay  *Overlay
	self     control.Peer
	machine  Machine
	liar     Liar
	rand     *rand.Rand
	counters control.Counters
	changed  bool
	ready    bool
}

// NewHost starts a machine of the overlay.
func NewHost(world World, notary Notary, overlay *Overlay, start control.Start) (*Host, error) {
	h := &Host{
		world: world, notary: notary, overlay: overlay, self: start.Self,
		rand: rand.New(rand.NewPCG(start.Seed, uint64(start.Self.Addr))),
	}
	var err error
	if h.machine, err = overlay.New(honestEnv{env{world, notary, h}}, start); err != nil {
		return nil, fmt.Errorf("starting %s: %w", overlay.Name, err)
	}
	h.noteChange()
	return h, nil
}

// Receive passes a datagram to the machine.
func (h *Host) Receive(from control.Addr, m Message) {
	if h.liar != nil {
		if m = h.liar.Incoming(from, m); m == nil {
			return
		}
	}
	h.machine.Receive(from, m)
}

// Handle carries out a request from the lab.
func (h *Host) Handle(r control.Request) {
	done := control.Event{Is: control.IsDone, Op: r.Op}
	var err error
	switch r.Do {
	case control.DoStart:
		err = errors.New("already started")
	case control.DoView:
		if h.ready {
			h.world.Emit(control.Event{Is: control.IsReady})
		}
		h.emitView()
	case control.DoCount:
		done.Counters = new(h.counters)
	case control.DoSubvert:
		err = h.subvert(r)
	default:
		if err = h.machine.Handle(r); err == nil {
			return
		}
	}
	if err != nil {
		done.Error = err.Error()
	}
	if r.Op != 0 {
		h.world.Emit(done)
	}
}

func (h *Host) subvert(r control.Request) error {
	behaviour, ok := h.overlay.Behaviours[r.Behaviour]
	if !ok {
		return fmt.Errorf("%s has no behaviour %q", h.overlay.Name, r.Behaviour)
	}
	h.liar = behaviour(Plot{Env: env{h.world, h.notary, h}, Honest: h.machine, Self: h.self, Accomplices: r.Accomplices})
	return nil
}

func (h *Host) noteChange() {
	if !h.changed {
		h.changed = true
		h.world.After(viewDelay, h.emitView)
	}
}

func (h *Host) emitView() {
	h.changed = false
	h.world.Emit(control.Event{Is: control.IsView, View: new(h.machine.View())})
}

func (h *Host) count(m Message) {
	h.counters.Messages++
	switch m.Class() {
	case Lookup:
		h.counters.Lookup++
	case Repair:
		h.counters.Repair++
	case Join:
		h.counters.Join++
	case Other:
	}
}

// env is the World with counting.
type env struct {
	World
	Notary
	host *Host
}

func (e env) Rand() *rand.Rand { return e.host.rand }
func (e env) Changed()         { e.host.noteChange() }

func (e env) Emit(event control.Event) {
	e.host.ready = e.host.ready || event.Is == control.IsReady
	e.World.Emit(event)
}

func (e env) Send(to control.Addr, m Message) {
	e.host.count(m)
	e.World.Send(to, m)
}

func (e env) Multicast(ttl int, m Message) {
	e.host.count(m)
	e.World.Multicast(ttl, m)
}

// honestEnv is the honest machine's env: a liar sees what it sends.
type honestEnv struct{ env }

func (e honestEnv) Send(to control.Addr, m Message) {
	if liar := e.host.liar; liar != nil {
		if m = liar.Outgoing(to, m); m == nil {
			return
		}
	}
	e.env.Send(to, m)
}
