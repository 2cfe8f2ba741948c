package pastry

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// node is one Pastry node. Each embedded part belongs to the file of the same subject.
type node struct {
	env   machine.Env
	self  Peer
	phase Phase
	upkeep

	leaves     leafSet
	table      table
	neighbours ranking
	options
	joining *joining // nil once the node is ready
	probing
	pace
	measuring
	forwarding
	relaying
	repairing
	rejoining
	hosting
	constrained table // under secure routing: one entry a slot, chosen by id
	certificate []byte
	lookups     map[uint64]*lookup // by nonce
}

func newNode(env machine.Env, start control.Start, apps []App) (*node, error) {
	_, simulated := env.Distance(start.Self.Addr)
	o, err := defaults().with(start.Options, simulated)
	if err != nil {
		return nil, err
	}
	n := &node{env: env, self: PeerOf(start.Self), options: o, certificate: start.Self.Certificate}
	n.seq = uint64(env.Rand().Uint32()) // so that a restarted node's messages are not taken for repeats
	n.leaves = leafSet{self: n.self.ID, reach: n.leafSet/2 + 1}
	n.table = table{self: n.self.ID, b: n.b, size: n.slotSize}
	n.constrained = table{self: n.self.ID, b: n.b, size: 1}
	n.neighbours = make(ranking, n.neighbourhood)
	n.host(apps)
	n.startJoin(start.Contacts)
	return n, nil
}

// Receive takes a datagram.
func (n *node) Receive(from control.Addr, datagram machine.Message) {
	m, ours := datagram.(Message)
	if !ours {
		return
	}
	h := m.Head()
	if h.From.Addr == 0 || h.From.Addr == n.self.Addr || h.From.ID == n.self.ID {
		return
	}
	if h.To != 0 && h.To != n.self.Addr {
		n.relay(from, m)
		return
	}
	n.noticeSleep()
	n.heardFrom(from, h)
	switch m := m.(type) {
	case *Ping:
		n.onPing(from, m)
	case *Pong:
		n.onPong(from, m)
	case *Hello:
		n.onHello(from, m)
	case *Ask:
		n.onAsk(from, m)
	case *State:
		n.onState(from, m)
	case *Search:
		n.onSearch(from, m)
	case *Route:
		n.onRoute(from, m)
	case *Ack:
		n.onAck(m)
	case *Answer:
		n.onAnswer(from, m)
	case *Canvass:
		n.onCanvass(from, m)
	case *Vouch:
		n.onVouch(m)
	case *Direct:
		n.onDirect(from, m)
	}
	if h.Phase == Ready && n.phase >= Joining {
		n.meet(from, h)
	}
	n.proceed()
}

// heardFrom learns what any message tells of its sender.
func (n *node) heardFrom(from control.Addr, h *Header) {
	if h.Phase < Joining && n.phase >= Joining && from == h.From.Addr {
		n.restarted(h.From)
	}
	if h.Phase != Ready {
		return
	}
	if l := n.leaves.find(h.From); l != nil && !l.ready {
		l.ready, n.stirred = true, true
	}
	if n.phase == Seeking {
		n.joining.addContact(from)
	}
	if n.routing == secure && from == h.From.Addr {
		n.constrain(h)
	}
}

// proceed does whatever was waiting for the leaf set to change or a probe to end.
func (n *node) proceed() {
	for n.stirred {
		n.stirred = false
		switch {
		case n.phase == Joining && !n.awaitsCandidate():
			n.finishJoin()
		case n.checking && !n.awaitsLeaves():
			n.checking, n.confirmed = false, n.env.Now()
			n.tellApps()
		}
		n.release()
	}
}

// Handle takes a request from the lab.
func (n *node) Handle(r control.Request) error {
	n.noticeSleep()
	done := control.Event{Is: control.IsDone, Op: r.Op}
	switch r.Do {
	case control.DoLookup:
		return n.lookUp(r)
	case control.DoTable:
		for _, e := range n.table.collect(nil, 0, idBits, true) {
			done.Table = append(done.Table, e.Addr)
		}
	case control.DoConfigure:
		if err := n.configure(r.Options); err != nil {
			return err
		}
	default:
		if app := n.appFor(r.Do); app != nil {
			return app.Handle(r)
		}
		return fmt.Errorf("pastry cannot %s", r.Do)
	}
	if r.Op != 0 {
		n.env.Emit(done)
	}
	return nil
}

// View gives the leaf set.
func (n *node) View() control.View {
	view := control.View{Want: n.leafSet}
	if n.phase == Ready {
		view.Size = 1 / n.leaves.gap()
		members := n.leaves.members()
		view.Closest = make([]control.Addr, len(members))
		for i, p := range members {
			view.Closest[i] = p.Addr
		}
	}
	return view
}

func (n *node) configure(changes control.Options) error {
	_, simulated := n.env.Distance(n.self.Addr)
	old := n.options
	o, err := old.with(changes, simulated)
	if err != nil {
		return err
	}
	if o.b != old.b || o.leafSet != old.leafSet || o.neighbourhood != old.neighbourhood || o.slotSize != old.slotSize {
		return fmt.Errorf("none of %v can change while a node runs", fixed())
	}
	n.options = o
	if n.phase == Ready && o.routing == secure && old.routing != secure {
		n.locateAll(machine.Other)
	}
	n.keepUp()
	return nil
}

// known yields the leaves, the neighbours, and the table from a row on. A node may come twice.
func (n *node) known(firstRow int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range n.leaves.all {
			if !yield(n.leaves.all[i].Entry) {
				return
			}
		}
		for e := range n.table.from(firstRow) {
			if !yield(e) {
				return
			}
		}
		for _, e := range n.neighbours.filled() {
			if !yield(e) {
				return
			}
		}
	}
}

// header begins a message of this node's.
func (n *node) header(cause machine.Class) Header {
	h := Header{From: n.self, Phase: n.phase, Cause: cause}
	if n.routing == secure {
		h.Certificate = n.certificate
	}
	return h
}

// after is Env.After for work that may let other work proceed.
func (n *node) after(d time.Duration, f func()) {
	n.env.After(d, func() {
		n.noticeSleep()
		f()
		n.proceed()
	})
}

// upTo draws a duration below d.
func (n *node) upTo(d time.Duration) time.Duration {
	return time.Duration(n.env.Rand().Int64N(int64(d)))
}

var errNoAnswer = errors.New("no answer")
