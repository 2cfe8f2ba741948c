package pastry

import (
	"cmp"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	// settleFor is the wait for answers between the stages of a survey.
	settleFor = 700 * time.Millisecond
	// closeNeighbours are asked for their neighbourhoods too; those of the rest would add little.
	closeNeighbours = 3
	// askedInARow is how many of a row are asked for theirs, when each name that they give costs a ping.
	askedInARow = 2

	// A survey that saw noise measures the table again after remeasureAfter, and while the noise
	// lasts up to remeasurements times.
	remeasureAfter = 2500 * time.Millisecond
	remeasurements = 2
	noisySamples   = 2
)

// survey is the second stage of a join. The node asks those that it knows for the rows that it has in
// common with them, and keeps nearer entries. Then it tells all others whom it knows.
type survey struct {
	cause machine.Class
	asked map[control.Addr]bool // everyone reached: true if asked, false if only told
	rows  [][]Entry             // the first entry of each slot
	depth int                   // with this many digits in common, a node may have nobody else for this one's slot
}

func (n *node) improve(cause machine.Class) {
	if n.survey != nil || len(n.leaves.all) == 0 {
		return
	}
	s := &survey{cause: cause, asked: make(map[control.Addr]bool, 256), rows: n.firsts()}
	s.depth = max(n.leaves.next(true).ID.shared(n.self.ID, n.b), n.leaves.next(false).ID.shared(n.self.ID, n.b))
	n.survey = s
	for i := range n.leaves.all {
		n.announce(n.leaves.all[i].Entry)
	}
	if n.routing == secure {
		n.locateAll(cause)
	}
	n.after(settleFor/2, func() {
		if s.rows = n.firsts(); n.join == joinFull {
			n.consultAll()
		}
		n.after(2*settleFor, func() {
			s.rows = n.firsts()
			for e := range n.known(0) {
				n.announce(e)
			}
			n.survey = nil
			n.remeasure(cause, remeasurements)
		})
	})
}

// firsts lists, for each row, the first entry of each slot.
func (n *node) firsts() [][]Entry {
	rows := make([][]Entry, len(n.table.rows))
	for r := range rows {
		rows[r] = n.table.collect(nil, r, r, true)
	}
	return rows
}

// consultAll asks the first of each slot and the neighbours; or, where distances cost pings, the nearest of them.
func (n *node) consultAll() {
	frugal := n.proximity == byPing
	for i, e := range n.neighbours.filled() {
		if i < closeNeighbours {
			n.consult(e, WithNeighbours)
		} else if !frugal {
			n.consult(e, 0)
		}
	}
	for _, row := range n.survey.rows {
		if frugal {
			row = slices.SortedStableFunc(slices.Values(row), func(a, b Entry) int { return cmp.Compare(a.RTT, b.RTT) })
			row = row[:min(askedInARow, len(row))]
		}
		for _, e := range row {
			n.consult(e, 0)
		}
	}
	for e := range n.known(n.survey.depth) {
		if !frugal || e.ID.shared(n.self.ID, n.b) >= n.survey.depth {
			n.consult(e, 0)
		}
	}
}

// follow goes on from an answer. Those at the survey's depth are asked for all their deeper rows, and
// whom they name is asked in turn, so that every one of them hears of this node.
func (n *node) follow(entries []Entry) {
	if n.join != joinFull {
		return
	}
	for _, e := range entries {
		if digits := e.ID.shared(n.self.ID, n.b); digits >= n.survey.depth {
			n.consult(e.Peer().at(0), 0)
		} else if digits > 0 && n.slotSize == 1 {
			n.announce(e.Peer().at(0)) // a runner-up, for which this node may yet be the nearest
		}
	}
}

// reach reports whether the survey has yet to ask or tell a node, and notes that it now has.
func (n *node) reach(e Entry, ask bool) bool {
	asked, told := n.survey.asked[e.Addr]
	if asked || told && !ask || e.Addr == 0 || e.Addr == n.self.Addr || len(n.survey.asked) >= maxEntries {
		return false
	}
	n.survey.asked[e.Addr] = ask
	return true
}

func (n *node) consult(e Entry, parts Part) {
	if !n.reach(e, true) {
		return
	}
	row, _ := n.table.place(e.ID)
	first, last := row, row
	if row >= n.survey.depth {
		first, last = n.survey.depth, idBits
	}
	if parts&WithNeighbours != 0 {
		first = 0
	}
	m := n.question(n.survey.cause, first, last, parts)
	m.RTT, m.Entries = e.RTT, n.offering(row)
	n.send(e.Addr, m)
}

func (n *node) announce(e Entry) {
	if n.reach(e, false) {
		row, _ := n.table.place(e.ID)
		n.send(e.Addr, &State{Header: n.header(n.survey.cause), RTT: e.RTT, Entries: n.offering(row)})
	}
}

// offering is a row for a node that has it in common with this one. Where a full join keeps several
// entries in a slot, each of those has told that node of itself already.
func (n *node) offering(row int) []Entry {
	if n.join == joinFull && n.slotSize > 1 || row >= len(n.survey.rows) {
		return nil
	}
	return n.survey.rows[row]
}

// remeasure pings the entries that compete for a slot once more, if samples have been noisy. Many
// joins at once load machines and links, and a table ranked by those samples would stay poor.
func (n *node) remeasure(cause machine.Class, times int) {
	if times == 0 || n.proximity != byPing {
		return
	}
	n.after(remeasureAfter, func() {
		if n.noisy < noisySamples {
			return
		}
		n.noisy = 0
		for e := range n.table.from(0) {
			if len(n.table.slot(e.ID).filled()) > 1 {
				n.after(n.upTo(settleFor), func() { n.ping(e.Addr, cause) })
			}
		}
		n.remeasure(cause, times-1)
	})
}
