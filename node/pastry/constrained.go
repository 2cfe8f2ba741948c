package pastry

import (
	"iter"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// The constrained table (Castro et al., OSDI 2002) leaves no choice for a liar to exploit. Each slot
// holds the certified node closest to one point: this node's id with that slot's digit put in.

func (n *node) identity(h *Header) control.Peer {
	return control.Peer{ID: h.From.ID.Wide(), Addr: h.From.Addr, Certificate: h.Certificate}
}

// trusts reports whether the sender may be taken for who it says it is.
func (n *node) trusts(h *Header) bool { return n.routing != secure || n.env.Certified(n.identity(h)) }

// improves reports whether id is closer to its slot's point than the entry there.
func (n *node) improves(id ID) bool {
	slot := n.constrained.slot(id)
	row, column := n.constrained.place(id)
	return slot == nil || slot[0].Addr == 0 || id.Closer(n.self.ID.withDigit(row, n.b, column), slot[0].ID)
}

// constrain offers the sender of a message to the constrained table.
func (n *node) constrain(h *Header) {
	if h.Certificate != nil && n.improves(h.From.ID) && n.trusts(h) {
		n.constrained.open(h.From.ID)[0] = h.From.at(0)
	}
}

// certified yields the nodes whose ids have been checked.
func (n *node) certified() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range n.leaves.all {
			if !yield(n.leaves.all[i].Entry) {
				return
			}
		}
		n.constrained.from(0)(yield)
	}
}

// points lists the points of the constrained table that the leaf set does not cover.
func (n *node) points() (points []ID) {
	for row := 0; row*n.b < idBits; row++ {
		before := len(points)
		for column := range 1 << n.b {
			if point := n.self.ID.withDigit(row, n.b, column); !n.leaves.covers(point) {
				points = append(points, point)
			}
		}
		if len(points) == before {
			break
		}
	}
	return points
}

func (n *node) locateAll(cause machine.Class) {
	for _, point := range n.points() {
		n.after(n.upTo(2*settleFor), func() { n.locate(point, cause) })
	}
}

func (n *node) locateOne() {
	if points := n.points(); len(points) > 0 {
		n.locate(points[n.ticks/locateTicks%len(points)], machine.Other)
	}
}

// locate looks a point up, starting from a leaf at random so that no liar is on the route each time.
// A false answer does no harm: it can only bring an entry closer.
func (n *node) locate(point ID, cause machine.Class) {
	if len(n.leaves.all) == 0 {
		return
	}
	l := n.newLookup(Route{Header: Header{Cause: cause}, Purpose: ToLocate, Key: point, Marks: Constrained})
	n.meanwhile(l, 2*retryAfter, n.abandon)
	n.pass(n.start(l.route), n.leaves.all[n.env.Rand().IntN(len(n.leaves.all))].Entry, 0)
}

// located pings those around a point that belong in this node's table, or it in theirs.
func (n *node) located(l *lookup, m *Answer) {
	n.accept(l, m)
	for _, p := range m.Leaves {
		row, _ := n.constrained.place(p.ID)
		if p.Addr == n.self.Addr || p.ID == n.self.ID || p.ID.shared(l.route.Key, n.b) <= row {
			continue
		}
		theirPoint := p.ID.withDigit(row, n.b, n.self.ID.digit(row, n.b))
		if n.improves(p.ID) && m.From.ID.shared(p.ID, n.b) <= row || n.leaves.closer(theirPoint, n.self.ID) == 0 {
			n.ping(p.Addr, l.route.Cause)
		}
	}
}
