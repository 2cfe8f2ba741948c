package netem

import "math/bits"

// class is how faults treat each of a set of nodes.
type class struct {
	roles []roles // 64 faults to an element
	sides []span  // one for each fault that has sides
}

// roles has a bit for each fault that names a class in its From, To or Sides.
// The bits of back are those of from and to again, for the faults that work both ways.
type roles struct{ from, to, backFrom, backTo, side uint64 }

// span is the first and last side, counted from 1, that a class is on.
type span struct{ first, last int32 }

// covering returns which of 64 faults cover the links from one class to another.
func (m *Model) covering(from, to int32, word int) uint64 {
	a, b := &m.classes[from], &m.classes[to]
	ra, rb := &a.roles[word], &b.roles[word]
	covered := ra.from&rb.to | ra.backTo&rb.backFrom
	for set := ra.side & rb.side; set != 0; set &= set - 1 {
		bit := bits.TrailingZeros64(set)
		f := &m.faults[word*64+bit]
		sa, sb := a.sides[f.sided], b.sides[f.sided]
		if sa.first < sb.last || !f.oneWay && sb.first < sa.last {
			covered |= 1 << bit
		}
	}
	return covered
}

// classify sorts the nodes into classes, in time that follows the length of the faults' lists.
func (m *Model) classify(faults []Fault, sided int) {
	r := refinement{classOf: make([]int32, m.network.Nodes), heirs: make([]heir, 1)}
	for _, f := range faults {
		r.split(f.From)
		r.split(f.To)
		for _, side := range f.Sides {
			r.split(side)
		}
	}
	m.classOf = r.classOf
	m.classes = make([]class, r.compact())
	for c := range m.classes {
		m.classes[c] = class{roles: make([]roles, (len(faults)+63)/64), sides: make([]span, sided)}
	}
	for i, f := range faults {
		word, bit := i/64, uint64(1)<<(i%64)
		back := bit
		if f.OneWay {
			back = 0
		}
		for _, node := range f.From {
			r := &m.classes[m.classOf[node]].roles[word]
			r.from, r.backFrom = r.from|bit, r.backFrom|back
		}
		for _, node := range f.To {
			r := &m.classes[m.classOf[node]].roles[word]
			r.to, r.backTo = r.to|bit, r.backTo|back
		}
		for number, side := range f.Sides {
			for _, node := range side {
				c := &m.classes[m.classOf[node]]
				c.roles[word].side |= bit
				s := &c.sides[m.faults[i].sided]
				s.last = int32(number + 1)
				if s.first == 0 {
					s.first = s.last
				}
			}
		}
	}
}

// refinement splits the nodes into ever finer classes.
type refinement struct {
	classOf []int32
	heirs   []heir // for each class
	round   int32
}

// heir is the class to which a class's members move in one round.
type heir struct{ round, class int32 }

// split parts the listed nodes of each class from the rest of it.
func (r *refinement) split(nodes []int) {
	r.round++
	for _, node := range nodes {
		old := r.classOf[node]
		if r.heirs[old].round != r.round {
			h := heir{r.round, int32(len(r.heirs))}
			r.heirs[old] = h
			r.heirs = append(r.heirs, h) // its own heir, in case a node is listed twice
		}
		r.classOf[node] = r.heirs[old].class
	}
	if len(r.heirs) > 2*len(r.classOf) {
		r.compact()
	}
}

// compact forgets the empty classes, and returns how many are left.
func (r *refinement) compact() int {
	r.round++
	count := int32(0)
	for node, old := range r.classOf {
		if r.heirs[old].round != r.round {
			r.heirs[old] = heir{r.round, count}
			count++
		}
		r.classOf[node] = r.heirs[old].class
	}
	r.heirs = r.heirs[:count]
	return int(count)
}
