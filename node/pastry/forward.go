package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	hopSlack = 150 * time.Millisecond
	maxPath  = 2 * idBits
	maxSends = 64 // of one message by one node
	maxHeld  = 1024
	holdFor  = 20 * time.Second
)

// transit is a routed message while this node is responsible for it.
type transit struct {
	route   *Route // this node's own copy, with itself at the end of the path
	since   time.Duration
	sends   int
	offered bool           // its application has seen it
	avoid   []control.Addr // the first hops of earlier attempts
	went    control.Addr

	calledUntil time.Duration // it waits for a lost leaf's answer; zero before any call
}

// forwarding moves routed messages, with an acknowledgement on each hop.
type forwarding struct {
	seq     uint64
	unacked map[uint64]control.Addr
	held    []*transit
}

func hopTimeout(rtt uint32) time.Duration { return 2*roundTrip(rtt) + hopSlack }

// start begins a route at this node.
func (n *node) start(m Route) *transit {
	m.Path = []control.Addr{n.self.Addr}
	return &transit{route: &m, since: n.env.Now()}
}

func (n *node) onRoute(from control.Addr, m *Route) {
	if len(n.unacked) >= maxUnacked || len(n.held) >= maxHeld {
		return // unacknowledged, so that it goes another way
	}
	n.acknowledge(from, &m.Header, m.Seq)
	if n.phase < Joining || len(m.Path) >= maxPath || m.Source.Addr == 0 {
		return
	}
	own := *m
	own.Path = append(make([]control.Addr, 0, len(m.Path)+2), m.Path...)
	if from != m.From.Addr {
		own.Path = append(own.Path, from)
	}
	own.Path = append(own.Path, n.self.Addr)
	if m.Purpose == ToJoin {
		n.contribute(&own)
	} else if m.Purpose == ToMeet && m.Marks&Proven != 0 && from == m.Source.Addr {
		n.scatter(own)
	}
	n.advance(&transit{route: &own, since: n.env.Now()})
}

// advance ends a route here, passes it on, or holds it until this node can tell which is right.
func (n *node) advance(t *transit) {
	m := t.route
	k := min(max(1, int(m.Replicas)), n.maxReplicas())
	if k > 1 && n.phase == Ready && n.owns(m.Key, k, 0) && n.current() {
		n.arrive(t)
		return
	}
	next, marks := n.choose(t, k)
	switch {
	case next.Addr != 0:
		n.pass(t, next, marks)
	case n.phase == Ready && n.owns(m.Key, 1, m.except()) && n.current() && !n.callsLost(t):
		n.arrive(t)
	default:
		n.hold(t)
	}
}

// choose applies the routing rule, and the options that bend it.
func (n *node) choose(t *transit, k int) (Entry, Mark) {
	m := t.route
	if n.phase < Joining || n.phase == Joining && n.awaitsCandidate() && n.leaves.covers(m.Key) {
		return Entry{}, 0
	}
	varied := m.Marks&Constrained == 0 && (n.routing != deterministic || m.Purpose == ToJoin && m.Attempt > 0)
	if k > 1 && n.heuristic && (m.Attempt == 0 || !varied) {
		if next := n.steer(m, k); next.Addr != 0 {
			return next, Numeric
		}
	}
	next, marks := n.nextHop(m)
	if marks&Rare != 0 && m.Marks&Constrained == 0 {
		n.repairSlot(m.Key, next)
	}
	if next.Addr != 0 && varied {
		next = n.vary(t, next, marks)
	}
	return next, marks
}

// pass sends a message one hop. If no acknowledgement comes it suspects that hop, and goes another way.
func (n *node) pass(t *transit, next Entry, marks Mark) {
	if t.sends++; t.sends > maxSends || t.route.Purpose == ToDeliver && !n.offer(t, next.Peer()) {
		return
	}
	out := *t.route
	out.Header, out.Seq = n.header(out.cause()), n.expectAck(next.Addr)
	out.Marks |= marks
	t.went = next.Addr
	n.send(next.Addr, &out)

	wait := hopTimeout(next.RTT)*time.Duration(1+n.patience) + n.grace()
	if n.detours[next.Addr] != 0 {
		wait += relaySlack
	}
	n.after(wait, func() {
		if _, waiting := n.unacked[out.Seq]; waiting {
			delete(n.unacked, out.Seq)
			n.check(probe{Entry: next}).suspect = true
			n.advance(t)
		}
	})
}

// firstHop is a node that has been in touch with the source.
func (m *Route) firstHop() control.Addr { return m.Path[min(1, len(m.Path)-1)] }

func (m *Route) cause() machine.Class {
	switch m.Purpose {
	case ToLookUp:
		return machine.Lookup
	case ToJoin:
		return machine.Join
	default:
		return m.aside()
	}
}

func (n *node) expectAck(from control.Addr) uint64 {
	if n.unacked == nil {
		n.unacked = map[uint64]control.Addr{}
	}
	n.seq++
	n.unacked[n.seq] = from
	return n.seq
}

func (n *node) acknowledge(from control.Addr, h *Header, seq uint64) {
	n.reply(from, h, &Ack{Header: n.header(h.Cause), Seq: seq})
}

func (n *node) onAck(m *Ack) {
	switch {
	case m.Phase < Joining: // it has restarted, and will not carry the message
	case n.unacked[m.Seq] == m.From.Addr:
		delete(n.unacked, m.Seq)
	case n.suspected(m.From.Addr):
		n.bePatient()
	}
}

func (n *node) hold(t *transit) {
	if len(n.held) == maxHeld {
		n.held = slices.Delete(n.held, 0, 1)
	}
	n.held = append(n.held, t)
}

// release gives each held message another chance.
func (n *node) release() {
	held := n.held
	n.held = nil
	for _, t := range held {
		if n.env.Now()-t.since < holdFor {
			n.advance(t)
		}
	}
}

// arrive ends a route at this node.
func (n *node) arrive(t *transit) {
	switch m := t.route; m.Purpose {
	case ToLookUp, ToLocate:
		n.answer(m)
	case ToJoin:
		n.admit(t)
	case ToMeet:
		n.hearOf(m.Source, m.Path[0], 0, machine.Other)
	case ToDeliver:
		n.deliver(m)
	}
}
