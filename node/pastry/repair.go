package pastry

import (
	"time"

	"github.com/proofbox/proofbox/node/machine"
)

const (
	// repairAsks is how many nodes are asked for one slot before it is taken to have no candidate.
	repairAsks = 3
	// repairWait is how long an answer may take to fill a row, before another node is asked.
	repairWait = 1500 * time.Millisecond
)

type place struct{ row, column int }

// repairing replaces lost table entries when they are next needed.
type repairing struct {
	holes     map[place]int // the slots that failures have emptied, and how many nodes were asked for each
	repairDue map[int]time.Duration
	spreadDue time.Duration // when all the leaves may be greeted again for a loss
	losses    int           // entries lost since the last tick
}

// dropEntry removes a node from the tables and the neighbourhood set.
func (n *node) dropEntry(p Peer) {
	n.constrained.slot(p.ID).remove(p.Addr)
	_, near := n.neighbours.remove(p.Addr)
	slot := n.table.slot(p.ID)
	_, held := slot.remove(p.Addr)
	if near || held {
		n.losses++
	}
	if held && slot[0].Addr == 0 {
		if n.holes == nil {
			n.holes, n.repairDue = map[place]int{}, map[int]time.Duration{}
		}
		row, column := n.table.place(p.ID)
		n.holes[place{row, column}] = 0
	}
}

// mayFill reports whether id may enter its slot, which it may not if that would be a repair and
// repair is off.
func (n *node) mayFill(id ID) bool {
	row, column := n.table.place(id)
	if _, lost := n.holes[place{row, column}]; lost && !n.repair {
		return false
	}
	delete(n.holes, place{row, column})
	return true
}

// repairSlot looks for an entry for a key's slot, if a failure has emptied it. It tries the nodes that
// it knows already. Then it asks for a whole row at a time: first the next hop, whose leaves may span
// the slot, then another node in the row, then one in the next row.
func (n *node) repairSlot(key ID, next Entry) {
	row, column := n.table.place(key)
	asked, lost := n.holes[place{row, column}]
	if !lost || !n.repair || asked >= repairAsks || n.env.Now() < n.repairDue[row] {
		return
	}
	for e := range n.known(idBits) {
		if e.ID.shared(key, n.b) > row && n.usable(e, 0) && n.detours[e.Addr] == 0 {
			n.keep(e.Peer().at(n.distance(e.Addr, e.RTT)))
		}
	}
	if _, lost = n.holes[place{row, column}]; !lost {
		return
	}
	if asked > 0 {
		if others := n.table.collect(nil, row+asked-1, row+asked-1, true); len(others) > 0 {
			next = others[n.env.Rand().IntN(len(others))]
		}
	}
	if next.Addr != 0 {
		n.holes[place{row, column}]++
		n.repairDue[row] = n.env.Now() + repairWait
		n.send(next.Addr, n.question(machine.Repair, row, row, WithNeighbours|WithLeaves))
	}
}
