package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	probeTries = 4
	briefTries = 2 // where a mistake costs little
	maxProbes  = 4 * maxLeafSet
	probeSlack = 400 * time.Millisecond // added to a round trip, for each try
	relaySlack = 600 * time.Millisecond // added to the last try, since a relayed answer is slower
	unknownRTT = 300 * time.Millisecond
	longestRTT = 30 * time.Second
)

// A probe asks one node for a sign of life, until it gives one or is given up for lost.
type probe struct {
	Entry
	cause     machine.Class
	due       time.Duration
	tries     int
	informant control.Addr // who named it, and so can probably reach it
	beat      bool         // the ping carries a digest
	greeting  bool         // it is sent a Hello, and only a Hello answers
	candidate bool         // it is to become a leaf
	firstHand bool         // it has spoken for itself
	admit     bool
	hearsay   bool // another has named it, or given it up, so it gets few relays
	suspect   bool // it has missed an answer, so routes avoid it
}

// probing detects failures. A node is given up only after this node's own probes, never on hearsay.
type probing struct {
	probes   []*probe
	sweeping bool
	stirred  bool // something that waiting work depends on has changed
}

func (n *node) probeOf(addr control.Addr) *probe {
	for _, p := range n.probes {
		if p.Addr == addr {
			return p
		}
	}
	return nil
}

func (n *node) suspected(addr control.Addr) bool {
	p := n.probeOf(addr)
	return p != nil && p.suspect
}

// open starts a probe, whose first try the caller sends.
func (n *node) open(p *probe) bool {
	if len(n.probes) >= maxProbes {
		return false
	}
	n.probes = append(n.probes, p)
	n.await(p)
	if !n.sweeping {
		n.sweeping = true
		n.after(probeSlack, n.sweep)
	}
	return true
}

// check probes a known node, unless that is under way.
func (n *node) check(want probe) *probe {
	p := n.probeOf(want.Addr)
	if p == nil {
		if p = new(want); n.open(p) {
			n.try(p)
		}
	}
	return p
}

func (n *node) await(p *probe) {
	p.tries++
	wait := probeSlack + roundTrip(p.RTT)
	if p.tries >= n.triesFor(p) {
		wait += relaySlack
	}
	p.due = n.env.Now() + wait
}

// try sends a probe's message: at first by the usual way, then to a leaf through relays too.
func (n *node) try(p *probe) {
	write := func(h Header) Message {
		if p.greeting {
			hello := n.hello(h, p.admit)
			hello.Stamp, hello.Admit = n.stamp(), p.admit
			return hello
		}
		ping := &Ping{Header: h, Stamp: n.stamp()}
		if p.beat {
			ping.Digest = n.leaves.digest(true)
		}
		return ping
	}
	switch {
	case p.tries > 1 && n.matters(p):
		relays := relaysPerTry
		if p.hearsay || p.greeting && !p.candidate {
			relays = min(relays, max(0, p.tries-2))
		}
		n.sendEveryWay(p.Addr, p.cause, relays, write, p.informant, n.anyBridge())
	case n.detours[p.Addr] != 0:
		n.sendEveryWay(p.Addr, p.cause, 0, write)
	default:
		n.env.Send(p.Addr, write(n.header(p.cause)))
	}
}

// matters reports whether the leaf set depends on a probe.
func (n *node) matters(p *probe) bool { return p.candidate || n.leaves.find(p.Peer()) != nil }

// triesFor gives fewer tries to a table entry, and to one that a member knows only by hearsay: if that
// is alive after all, a beat will show it missing.
func (n *node) triesFor(p *probe) int {
	if !n.matters(p) || p.candidate && p.hearsay && !p.firstHand && n.phase == Ready && !n.checking {
		return briefTries + n.patience/2
	}
	return probeTries + n.patience
}

// sweep tries again where an answer is overdue, and gives up after the last try. It counts tries
// and not time, so a node that was frozen does not wake to find everyone dead.
func (n *node) sweep() {
	now, next := n.env.Now(), probeSlack
	for _, p := range slices.Clone(n.probes) {
		switch {
		case p.due+n.grace() > now:
			next = min(next, p.due+n.grace()-now)
		case n.probeOf(p.Addr) != p:
		case p.candidate && !n.leaves.admits(p.ID):
			n.close(p)
		case p.tries >= n.triesFor(p):
			n.lose(p.Peer(), p.candidate)
		default:
			p.suspect = true
			n.await(p)
			n.try(p)
		}
	}
	if n.sweeping = len(n.probes) > 0; n.sweeping {
		n.after(max(next, probeSlack/8), n.sweep)
	} else {
		n.probes = nil
	}
}

func (n *node) close(p *probe) {
	if i := slices.Index(n.probes, p); i >= 0 {
		n.probes = slices.Delete(n.probes, i, i+1)
	}
	n.stirred = true
}

// lose forgets a node, and mends the leaf set if it was or should have been in it.
func (n *node) lose(peer Peer, candidate bool) {
	p := n.probeOf(peer.Addr)
	n.close(p)
	n.dropEntry(peer)
	delete(n.detours, peer.Addr)
	if n.bridge == peer.Addr {
		n.bridge = 0
	}
	l := n.leaves.find(peer)
	member := l != nil
	switch {
	case member:
		n.remember(l.Entry)
	case candidate:
		n.remember(peer.at(0))
	default:
		return
	}
	above, adjacent := peer.ID.above(n.self.ID), member && n.leaves.rank(peer.ID) == 0
	if member {
		n.leaves.remove(peer.Addr)
		n.leavesChanged()
	}
	if adjacent {
		n.spreadLoss(above, p != nil && p.hearsay)
	}
	n.replaceLeaf(above)
}

// restarted forgets a node that speaks as one that has not joined.
func (n *node) restarted(peer Peer) {
	if n.leaves.find(peer) != nil || n.holds(peer) {
		n.lose(peer, false)
	}
}

func (n *node) onPing(from control.Addr, m *Ping) {
	differs := m.Digest != 0 && m.Digest != n.leaves.digest(false)
	n.reply(from, &m.Header, &Pong{Header: n.header(m.Cause), Echo: m.Stamp, Differs: differs})
}

func (n *node) onPong(from control.Addr, m *Pong) {
	rtt, valid := n.elapsed(m.Echo)
	if !valid {
		return
	}
	if n.joining != nil {
		n.joining.onPong(from, m, rtt)
	}
	if m.Phase < Joining {
		return
	}
	p := n.probeOf(m.From.Addr)
	n.answered(from, &m.Header, rtt, p)
	if p == nil || p.greeting || p.ID != m.From.ID {
		return
	}
	n.close(p)
	if p.beat {
		n.beaten(p.Entry, m.Differs)
	}
}

// answered takes proof that a node can be reached, and can reach this one. Its probe p may be nil.
func (n *node) answered(from control.Addr, h *Header, rtt uint32, p *probe) {
	n.noteWay(from, h.From.Addr, p != nil)
	if p != nil && p.tries >= probeTries-1 {
		n.bePatient()
	}
	if p != nil && p.RTT != 0 && from == h.From.Addr {
		n.noteLag(p.RTT, rtt)
	}
	if l := n.leaves.find(h.From); l != nil {
		l.heard, l.RTT = n.env.Now(), revised(l.RTT, rtt)
		n.confirmed = l.heard
	}
	if h.Phase == Ready && from == h.From.Addr {
		n.measured(h.From, rtt)
	}
	n.recall(h)
}

func (n *node) stamp() Stamp { return n.env.Now() + 1 }

// elapsed turns an echo into a round trip. An echo from before a sleep proves nothing about now.
func (n *node) elapsed(echo Stamp) (rtt uint32, valid bool) {
	d := n.stamp() - echo
	return micros(d), echo > n.woke && d >= 0 && d <= longestRTT
}

func micros(d time.Duration) uint32 { return uint32(max(1, d/time.Microsecond)) }

func roundTrip(rtt uint32) time.Duration {
	if rtt == 0 {
		return unknownRTT
	}
	return time.Duration(rtt) * time.Microsecond
}

// revised takes a new sample of a round trip. Queues only ever add, so the least sample is kept,
// until one would have timed out; and one late answer can do no more than double it.
func revised(rtt, sample uint32) uint32 {
	if limit := micros(hopTimeout(rtt)); sample > limit {
		return limit
	}
	if rtt == 0 {
		return sample
	}
	return min(rtt, sample)
}
