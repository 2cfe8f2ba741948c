package pastry

import (
	"iter"
	"math"
	"slices"

	"github.com/proofbox/proofbox/node/control"
)

// ranking is a fixed number of entries, the nearest first; unused places are zero, and come last.
// A slot of the routing table is one, and so is the neighbourhood set.
type ranking []Entry

func (r ranking) filled() ranking {
	for i := range r {
		if r[i].Addr == 0 {
			return r[:i]
		}
	}
	return r
}

func (r ranking) index(addr control.Addr) int {
	for i := range r {
		if r[i].Addr == addr {
			return i
		}
	}
	return -1
}

// bar is the round trip that a new entry must beat.
func (r ranking) bar() uint32 {
	switch {
	case len(r) == 0:
		return 0
	case r[len(r)-1].Addr == 0:
		return math.MaxUint32
	}
	return r[len(r)-1].RTT
}

// offer adds e if it is new and near enough.
func (r ranking) offer(e Entry) {
	if e.RTT >= r.bar() || r.index(e.Addr) >= 0 {
		return
	}
	i := len(r) - 1
	for ; i > 0 && (r[i-1].Addr == 0 || r[i-1].RTT > e.RTT); i-- {
		r[i] = r[i-1]
	}
	r[i] = e
}

// remove takes an entry out, and returns it.
func (r ranking) remove(addr control.Addr) (Entry, bool) {
	i := r.index(addr)
	if i < 0 {
		return Entry{}, false
	}
	e := r[i]
	copy(r[i:], r[i+1:])
	r[len(r)-1] = Entry{}
	return e, true
}

// table is a routing table: row r, column d holds nodes that share r digits with self, and whose
// next digit is d.
type table struct {
	self ID
	b    int
	size int       // of a slot
	rows [][]Entry // each is nil, or its slots end to end
}

// place gives the row and column of an id other than self.
func (t *table) place(id ID) (row, column int) {
	row = id.shared(t.self, t.b)
	return row, id.digit(row, t.b)
}

// slot returns the slot for id, or nil if its row has never been used.
func (t *table) slot(id ID) ranking {
	row, column := t.place(id)
	if row >= len(t.rows) || t.rows[row] == nil {
		return nil
	}
	return t.rows[row][column*t.size : (column+1)*t.size]
}

// open is slot, but makes the row if need be.
func (t *table) open(id ID) ranking {
	if slot := t.slot(id); slot != nil {
		return slot
	}
	row, _ := t.place(id)
	for len(t.rows) <= row {
		t.rows = append(t.rows, nil)
	}
	t.rows[row] = make([]Entry, t.size<<t.b)
	return t.slot(id)
}

// collect appends the entries of rows first to last, or only the first of each slot.
func (t *table) collect(into []Entry, first, last int, firstsOnly bool) []Entry {
	step := 1
	if firstsOnly {
		step = t.size
	}
	for r := first; r <= last && r < len(t.rows); r++ {
		row := t.rows[r]
		into = slices.Grow(into, len(row)/step)
		for i := 0; i < len(row); i += step {
			if row[i].Addr != 0 {
				into = append(into, row[i])
			}
		}
	}
	return into
}

// from yields the entries of a row and all later ones.
func (t *table) from(first int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, row := range t.rows[min(first, len(t.rows)):] {
			for _, e := range row {
				if e.Addr != 0 && !yield(e) {
					return
				}
			}
		}
	}
}
