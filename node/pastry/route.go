package pastry

import (
	"iter"

	"github.com/proofbox/proofbox/node/control"
)

// nextHop is Pastry's routing rule. It returns where m goes next, and the marks that this adds to it;
// or no entry, if this node knows of nobody better that is answering.
func (n *node) nextHop(m *Route) (Entry, Mark) {
	key, except := m.Key, m.except()
	if key == n.self.ID {
		return Entry{}, 0
	}

	// Rule 1: a key within the leaf set's range goes straight to the closest.
	if n.leaves.covers(key) {
		return n.closest(key, except, n.around(key)), Numeric
	}
	if m.Marks&Numeric != 0 {
		return n.closest(key, except, n.known(0)), 0
	}

	// Rule 2: otherwise it goes to the table's entry that matches one more digit.
	if m.Marks&Constrained != 0 {
		if e := n.firstUsable(n.constrained.slot(key), except); e.Addr != 0 {
			return e, 0
		}
		if e := n.closest(key, except, n.sharing(key, n.certified())); e.Addr != 0 {
			return e, Rare
		}
	}
	if e := n.firstUsable(n.table.slot(key), except); e.Addr != 0 {
		return e, 0
	}

	// Rule 3: failing that, to any node with a prefix as long and an id that is closer.
	row, _ := n.table.place(key)
	if e := n.closest(key, except, n.sharing(key, n.known(row))); e.Addr != 0 {
		return e, Rare
	}
	return n.closest(key, except, n.known(0)), Rare | Numeric
}

// except is the node that a route must pass over: one that is looking for its own place.
func (m *Route) except() control.Addr {
	if m.Purpose == ToJoin || m.Purpose == ToMeet {
		return m.Source.Addr
	}
	return 0
}

func (n *node) usable(e Entry, except control.Addr) bool {
	return e.Addr != 0 && e.Addr != except && !n.suspected(e.Addr)
}

func (n *node) firstUsable(slot ranking, except control.Addr) Entry {
	for _, e := range slot {
		if n.usable(e, except) {
			return e
		}
	}
	return Entry{}
}

// closest returns the usable entry that is closest to key, if it is closer than this node.
func (n *node) closest(key ID, except control.Addr, among iter.Seq[Entry]) Entry {
	best := Entry{ID: n.self.ID}
	for e := range among {
		if e.ID.Closer(key, best.ID) && n.usable(e, except) {
			best = e
		}
	}
	return best
}

// around yields the leaves, and the key's slot too, which holds nobody closer unless the leaf set is
// being mended.
func (n *node) around(key ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range n.leaves.all {
			if !yield(n.leaves.all[i].Entry) {
				return
			}
		}
		if n.routing == secure {
			return // the ids in the table are not certified
		}
		for _, e := range n.table.slot(key).filled() {
			if !yield(e) {
				return
			}
		}
	}
}

// sharing keeps the entries that have as long a prefix in common with key as this node has.
func (n *node) sharing(key ID, among iter.Seq[Entry]) iter.Seq[Entry] {
	digits := key.shared(n.self.ID, n.b)
	return func(yield func(Entry) bool) {
		for e := range among {
			if key.shared(e.ID, n.b) >= digits && !yield(e) {
				return
			}
		}
	}
}

// owns reports whether this node is surely among the k closest to key. Every leaf counts against
// it, answering or not, and so does every node that is about to become one.
func (n *node) owns(key ID, k int, except control.Addr) bool {
	for i := range n.leaves.all {
		if l := &n.leaves.all[i]; l.Addr != except && l.ID.Closer(key, n.self.ID) {
			k--
		}
	}
	for _, p := range n.probes {
		if p.candidate && p.Addr != except && n.believes(p) && p.ID.Closer(key, n.self.ID) {
			k--
		}
	}
	if k <= 0 || !n.leaves.spans(key) {
		return false
	}
	// With no leaf left on the key's side, there is no telling who lies between.
	next := n.leaves.next(key.above(n.self.ID))
	return next != nil && next.ID.above(n.self.ID) == key.above(n.self.ID) || !n.awaitsLeaves()
}
