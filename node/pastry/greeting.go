package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// One exchange keeps leaf sets exact through joins, failures and merges. A node greets whoever seems
// to belong in its leaf set, and takes it in when it answers. Each Hello lists the sender's leaves:
// the receiver greets those that it lacks, and probes those that the sender lacks.

const (
	// freshFor is how long an answer from a leaf outweighs its absence from another's list. To give
	// a node up takes longer.
	freshFor = 2 * time.Second
	// firstRTT caps a new leaf's round trip, since its first answer may have waited out a freeze.
	firstRTT = 2 * time.Second
)

// hello lists the leaves. Those that have missed an answer are left out, so that members check them
// and do not pass them on; but a joiner must hear of all.
func (n *node) hello(h Header, toJoiner bool) *Hello {
	h.Certificate = n.certificate
	m := &Hello{Header: h, Leaves: n.leaves.peers()}
	if n.bridged && n.env.Now() < n.bridgeUntil {
		m.Bridge = n.bridge
	}
	for _, p := range n.probes {
		if p.candidate && p.firstHand {
			m.Others = append(m.Others, p.Peer())
		}
		if p.candidate && !p.suspect {
			m.Awaited = append(m.Awaited, p.Addr)
		} else if p.suspect && !toJoiner && n.leaves.find(p.Peer()) != nil {
			m.Leaves = slices.DeleteFunc(slices.Clone(m.Leaves), func(l Peer) bool { return l.Addr == p.Addr })
		}
	}
	return m
}

// greet asks a node for its leaf set, and shows it this one's.
func (n *node) greet(want probe) {
	p := n.probeOf(want.Addr)
	if p == nil {
		if p = new(want); !n.open(p) {
			return
		}
	} else if p.greeting && (p.admit || !want.admit) {
		p.firstHand = p.firstHand || want.firstHand
		return
	}
	p.greeting, p.candidate = true, n.leaves.find(p.Peer()) == nil
	p.cause, p.admit, p.firstHand = want.cause, want.admit, want.firstHand
	n.try(p)
}

func (n *node) greetLeaves(cause machine.Class) {
	for i := range n.leaves.all {
		if e := n.leaves.all[i].Entry; !n.suspected(e.Addr) {
			n.greet(probe{Entry: e, cause: cause})
		}
	}
}

// wants reports whether p would be a leaf even if every candidate under way became one.
func (n *node) wants(p Peer) bool {
	if !n.leaves.admits(p.ID) || p.Addr == 0 || p.Addr == n.self.Addr {
		return false
	}
	before := n.leaves.position(p.ID)
	after, way := len(n.leaves.all)-before, p.ID.minus(n.self.ID)
	for _, other := range n.probes {
		switch {
		case !other.candidate || other.ID == p.ID || !n.believes(other):
		case other.ID.minus(n.self.ID).less(way):
			before++
		default:
			after++
		}
	}
	return min(before, after) < n.leaves.reach
}

// believes reports whether a candidate may hold anything up. Under secure routing one that is only
// hearsay may not, since it could be invented.
func (n *node) believes(p *probe) bool {
	return p.firstHand || n.routing != secure || n.phase != Ready
}

// meet greets the sender of a message if it belongs in the leaf set.
func (n *node) meet(from control.Addr, h *Header) {
	if !n.wants(h.From) || n.probeOf(h.From.Addr) != nil {
		return
	}
	// One that was given up may be heard and still not hear, which a ping settles more cheaply.
	if i := n.lostIndex(h.From.Addr); i >= 0 {
		n.pingLost(i, from)
		return
	}
	n.greet(probe{Entry: h.From.at(0), cause: h.aside(), informant: from, firstHand: n.trusts(h)})
}

// hearOf greets a node that another has named, if it belongs in the leaf set.
func (n *node) hearOf(p Peer, informant, bridge control.Addr, cause machine.Class) {
	if n.wants(p) && !n.lostLately(p, informant, bridge) {
		n.greet(probe{Entry: p.at(0), cause: cause, informant: informant, hearsay: true})
	}
}

func (n *node) onHello(from control.Addr, m *Hello) {
	if m.Phase < Joining || len(m.Leaves)+len(m.Others) > 4*maxLeafSet || len(m.Awaited) > maxProbes || !n.trusts(&m.Header) {
		return
	}
	if n.phase < Joining {
		if !m.Admit {
			return
		}
		n.phase, n.stirred = Joining, true
	}
	n.adoptBridge(from, m)
	if rtt, valid := n.elapsed(m.Echo); valid {
		n.welcome(from, m, rtt)
	}
	if m.Stamp != 0 {
		n.answerHello(from, m)
	}
	if m.Phase == Ready && slices.Contains(m.Leaves, n.self) { // one that lacks this node is still learning
		n.checkMissing(m)
	}
	for _, list := range [][]Peer{m.Leaves, m.Others} {
		for _, p := range list {
			n.hearOf(p, from, m.Bridge, m.Cause)
		}
	}
}

// welcome takes the answer to a greeting.
func (n *node) welcome(from control.Addr, m *Hello, rtt uint32) {
	p := n.probeOf(m.From.Addr)
	if p != nil && p.ID == m.From.ID {
		n.close(p)
	}
	if n.leaves.admits(m.From.ID) {
		if m.Phase == Ready && n.phase == Ready && m.Cause != machine.Join {
			n.noticeStranger(m.From)
		}
		n.leaves.add(leaf{Entry: m.From.at(min(rtt, micros(firstRTT))), ready: m.Phase == Ready})
		n.leavesChanged()
	}
	n.answered(from, &m.Header, rtt, p)
}

// answerHello answers a greeting, and greets in return if the sender should become a leaf: that it
// can be heard does not show that it can hear.
func (n *node) answerHello(from control.Addr, m *Hello) {
	answer := n.hello(n.header(m.Cause), m.Phase != Ready)
	answer.Echo = m.Stamp
	switch p := n.probeOf(m.From.Addr); {
	case p != nil && p.candidate:
		p.firstHand = true
		if m.Echo == 0 {
			answer.Stamp = n.stamp()
		}
	case m.Echo == 0 && n.wants(m.From):
		n.close(p)
		n.open(&probe{Entry: m.From.at(0), cause: m.aside(), informant: from, greeting: true, candidate: true, firstHand: true})
		answer.Stamp = n.stamp()
	case !n.leaves.spans(m.From.ID):
		// It is looking in the wrong place, and would take many rounds to walk there by leaf sets.
		if e := n.closest(m.From.ID, m.From.Addr, n.known(0)); e.Addr != 0 {
			answer.Others = append(answer.Others, e.Peer())
		}
	}
	n.reply(from, &m.Header, answer)
}

// checkMissing probes each leaf that the sender should have listed, and has not.
func (n *node) checkMissing(m *Hello) {
	theirs := m.Leaves
	end, _ := widestGap(m.From.ID, theirs)
	if len(theirs) == 2*n.leaves.reach {
		end = n.leaves.reach
	}
	top, bottom := m.From.ID, m.From.ID
	if end > 0 {
		top = theirs[end-1].ID
	}
	if end < len(theirs) {
		bottom = theirs[end].ID
	}
	smallRing := !n.leaves.full() && len(theirs) < 2*n.leaves.reach && n.leaves.gap()*float64(4*n.leaves.reach) > 1
	stale := n.env.Now() - freshFor - n.grace()
	for i := range n.leaves.all {
		l := &n.leaves.all[i]
		if l.heard < stale && l.Addr != m.From.Addr && (smallRing || l.ID.within(bottom, top)) && !m.names(l.Peer()) {
			n.check(probe{Entry: l.Entry, hearsay: true})
		}
	}
}

func (m *Hello) names(p Peer) bool {
	return slices.Contains(m.Leaves, p) || slices.Contains(m.Awaited, p.Addr)
}

// spreadLoss is done by the nodes adjacent to a lost one. The first to notice greets all its leaves,
// which also uncovers a failure of many at once. One that had heard of it tells those behind it, whom
// the first may not have among its leaves.
func (n *node) spreadLoss(above, hadHeard bool) {
	if !hadHeard && n.env.Now() >= n.spreadDue {
		n.spreadDue = n.env.Now() + tickEvery
		n.greetLeaves(n.mending())
		return
	}
	for i := range n.leaves.all {
		l := &n.leaves.all[i]
		if n.probeOf(l.Addr) == nil && (!hadHeard || l.ID.above(n.self.ID) != above && n.leaves.rank(l.ID) >= n.leaves.reach/2) {
			n.send(l.Addr, n.hello(n.header(machine.Other), false))
		}
	}
}

func (n *node) mending() machine.Class {
	if n.phase == Ready {
		return machine.Repair
	}
	return machine.Join
}

// replaceLeaf asks the outermost leaf on one side that is answering for its leaves.
func (n *node) replaceLeaf(above bool) {
	cause := n.mending()
	far := n.leaves.outermost(above, n.suspected)
	if far != nil {
		n.greet(probe{Entry: far.Entry, cause: cause})
	}
	if far != nil {
		return
	}
	// Nothing is left of this side, so look beyond it.
	beyond := n.state(0, idBits, WithNeighbours)
	slices.SortFunc(beyond, func(a, b Entry) int { return byCloseness(n.self.ID, a.ID, b.ID) })
	for _, e := range beyond {
		if e.ID.above(n.self.ID) == above || len(n.leaves.all) == 0 {
			n.hearOf(e.Peer(), 0, 0, cause)
		}
	}
}

// awaitsCandidate reports whether a node that belongs in the leaf set has yet to answer.
func (n *node) awaitsCandidate() bool {
	return slices.ContainsFunc(n.probes, func(p *probe) bool { return p.candidate && n.leaves.admits(p.ID) })
}

// awaitsLeaves reports whether a greeting is unanswered, or a leaf in doubt.
func (n *node) awaitsLeaves() bool {
	return slices.ContainsFunc(n.probes, func(p *probe) bool { return (p.greeting || p.suspect && n.matters(p)) && n.believes(p) })
}

func (n *node) leavesChanged() {
	n.stirred = true
	if n.phase == Ready {
		n.env.Changed()
		n.tellApps()
	}
}

func byCloseness(key, a, b ID) int {
	switch {
	case a == b:
		return 0
	case a.Closer(key, b):
		return -1
	}
	return 1
}
