package pastry

import (
	"cmp"
	"slices"

	"github.com/proofbox/proofbox/node/control"
)

const (
	// strayOdds: one first attempt in this many takes another entry of the slot than the nearest.
	strayOdds = 16
	// lastHopOdds: one retry in this many comes at the root from another of its leaves.
	lastHopOdds = 8
	// retryChoice is among how many of the best hops a first retry chooses; each later one adds as many.
	retryChoice = 3
)

// vary picks at random among the hops that satisfy the routing rule, in place of the best.
func (n *node) vary(t *transit, best Entry, marks Mark) Entry {
	m, random := t.route, n.env.Rand()
	numeric := (m.Marks|marks)&Numeric != 0
	switch {
	case m.Attempt == 0 && (numeric || marks&Rare != 0 || random.IntN(strayOdds) != 0):
		return best
	case m.Attempt == 0:
		slot := n.table.slot(m.Key).filled()
		return cmp.Or(n.firstUsable(slot[min(1, len(slot)):], m.except()), best)
	case numeric && (m.Marks&Numeric != 0 || random.IntN(lastHopOdds) != 0):
		return best
	}
	hops := n.progress(m, numeric, t.avoid)
	if len(hops) == 0 {
		return best
	}
	return hops[random.IntN(min(retryChoice*int(m.Attempt), len(hops)))]
}

// progress lists the hops that take m nearer to its key, the best first.
func (n *node) progress(m *Route, numeric bool, avoid []control.Addr) []Entry {
	digits := func(id ID) int {
		if numeric {
			return 0
		}
		return m.Key.shared(id, n.b)
	}
	order := func(a, b Entry) int {
		return cmp.Or(digits(b.ID)-digits(a.ID), byCloseness(m.Key, a.ID, b.ID))
	}
	var hops []Entry
	for e := range n.known(digits(n.self.ID)) {
		if order(e, n.self.at(0)) < 0 && n.usable(e, m.except()) && !slices.Contains(avoid, e.Addr) {
			hops = append(hops, e)
		}
	}
	slices.SortFunc(hops, order)
	return slices.CompactFunc(hops, func(a, b Entry) bool { return a.Addr == b.Addr })
}
