package netem

import (
	"math/bits"
	"slices"
)

// Model is a network under some faults. It never changes, so it is safe for concurrent use.
type Model struct {
	network Network
	faults  []effect
	sized   bool

	// Nodes that every fault's From, To and Sides treat alike share a class, so the model's size
	// follows the nodes and the faults, never the pairs. All three are nil without faults.
	classOf []int32
	classes []class
	paired  []bool // whether some fault's Pairs name the node

	pairs map[pair][]int32 // the faults that cover a link only through their Pairs
}

// effect is what a fault does to the links that it covers.
type effect struct {
	cut, oneWay bool
	shape       Profile
	sided       int // its index in class.sides, if it has sides
}

// pair is a directed link as a map key.
type pair uint64

func pairOf(from, to int) pair { return pair(from)<<32 | pair(to) }

// NewModel returns a network with no faults.
func NewModel(n Network) *Model {
	limited := slices.ContainsFunc(n.Access, func(a Access) bool { return a != Access{} })
	return &Model{network: n, sized: limited || n.Everyone.Rate > 0}
}

// With returns the same network under these faults alone.
func (m *Model) With(faults []Fault) *Model {
	next := NewModel(m.network)
	if len(faults) == 0 {
		return next
	}
	sided := 0
	for _, f := range faults {
		next.faults = append(next.faults, effect{cut: f.Cut, oneWay: f.OneWay, shape: f.Shape, sided: sided})
		next.sized = next.sized || f.Shape.Rate > 0
		if len(f.Sides) > 0 {
			sided++
		}
	}
	next.classify(faults, sided)
	next.paired = make([]bool, m.network.Nodes)
	next.pairs = map[pair][]int32{}
	for i, f := range faults {
		for _, p := range f.Pairs {
			next.cover(i, p[0], p[1])
			if !f.OneWay {
				next.cover(i, p[1], p[0])
			}
		}
	}
	return next
}

// cover notes that a fault covers one link, unless that is known already.
func (m *Model) cover(fault, from, to int) {
	key := pairOf(from, to)
	if m.covering(m.classOf[from], m.classOf[to], fault/64)>>(fault%64)&1 == 1 || slices.Contains(m.pairs[key], int32(fault)) {
		return
	}
	m.paired[from], m.paired[to] = true, true
	m.pairs[key] = append(m.pairs[key], int32(fault))
}

// Nodes is the number of nodes.
func (m *Model) Nodes() int { return m.network.Nodes }

// Access returns a node's own line.
func (m *Model) Access(node int) Access {
	if m.network.Access == nil {
		return Access{}
	}
	return m.network.Access[node]
}

// Link returns the state of one directed pair. A node's link to itself is perfect.
func (m *Model) Link(from, to int) Link {
	var l Link
	if from != to {
		m.treat(&l, from, to)
		l.Hops = m.hops(from, to)
	}
	return l
}

// treat fills in all of a link but its hops, which only a multicast needs.
func (m *Model) treat(l *Link, from, to int) {
	l.Profile = m.network.Everyone
	if m.network.Delay != nil {
		l.Delay += m.network.Delay(from, to)
	}
	if m.faults != nil {
		m.applyClasses(l, m.classOf[from], m.classOf[to])
		m.applyPairs(l, from, to)
	}
}

func (m *Model) hops(from, to int) int {
	if m.network.Hops == nil {
		return 1
	}
	return m.network.Hops(from, to)
}

func (m *Model) applyClasses(l *Link, from, to int32) {
	for word := range m.classes[from].roles {
		for set := m.covering(from, to, word); set != 0; set &= set - 1 {
			l.suffer(&m.faults[word*64+bits.TrailingZeros64(set)])
		}
	}
}

func (m *Model) applyPairs(l *Link, from, to int) {
	if m.paired[from] && m.paired[to] {
		for _, fault := range m.pairs[pairOf(from, to)] {
			l.suffer(&m.faults[fault])
		}
	}
}

// suffer adds a fault to a link: times add, the lowest rate holds, and chances are independent.
func (l *Link) suffer(e *effect) {
	l.Cut = l.Cut || e.cut
	l.Delay += e.shape.Delay
	l.Jitter += e.shape.Jitter
	if e.shape.Rate > 0 && (l.Rate == 0 || e.shape.Rate < l.Rate) {
		l.Rate = e.shape.Rate
	}
	l.Loss = either(l.Loss, e.shape.Loss)
	l.Duplicate = either(l.Duplicate, e.shape.Duplicate)
	l.Reorder = either(l.Reorder, e.shape.Reorder)
	l.Corrupt = either(l.Corrupt, e.shape.Corrupt)
}

// either is the chance that at least one of two independent things happens.
func either(a, b float64) float64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return 1 - (1-a)*(1-b)
}

// Dead reports whether the link carries nothing at all.
func (l Link) Dead() bool { return l.Cut || l.Loss >= 1 }
