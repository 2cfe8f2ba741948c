package pastry

import (
	"math"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	maxEntries = 1500 // in one message, so that it fits a datagram
	// Within measureFor a node pings no candidate twice; and at most maxPings of them for nearness,
	// and as many again for empty slots.
	measureFor = 10 * time.Second
	maxPings   = 400
	// closeNeighbours are asked for their neighbourhoods too; those of the rest would add little.
	closeNeighbours = 4
	// settleFor is the wait for answers between the stages of improving a table.
	settleFor = 700 * time.Millisecond
)

// measuring keeps the table and the neighbourhood set near.
type measuring struct {
	pinged map[control.Addr]bool
	survey *survey
}

// survey is the second stage of a join while it lasts.
type survey struct {
	cause machine.Class
	told  map[control.Addr]bool
	rows  [][]Entry // the first entries, when the questions went out
	depth int       // with this many digits in common, a node may have nobody else for this one's slot
}

func (n *node) ping(addr control.Addr, cause machine.Class) {
	n.env.Send(addr, &Ping{Header: n.header(cause), Stamp: n.stamp()})
}

// distance is the model's round trip where that is the measure, and otherwise the sample.
func (n *node) distance(addr control.Addr, sample uint32) uint32 {
	if n.proximity == byModel {
		d, _ := n.env.Distance(addr)
		return micros(d)
	}
	return sample
}

func apart(a, b uint32) uint32 { return max(a, b) - min(a, b) }

// measured takes a round trip to a member.
func (n *node) measured(p Peer, rtt uint32) {
	if n.joining != nil && !n.joining.sent {
		return
	}
	if n.proximity == byPing {
		old, held := n.table.slot(p.ID).remove(p.Addr)
		if near, found := n.neighbours.remove(p.Addr); found {
			old, held = near, true
		}
		if held {
			rtt = revised(old.RTT, rtt)
		}
	}
	n.keep(p.at(n.distance(p.Addr, rtt)))
}

// keep puts an entry in the table and the neighbourhood set, where it is near enough.
func (n *node) keep(e Entry) {
	if n.holes == nil || n.mayFill(e.ID) {
		n.table.open(e.ID).offer(e)
	}
	n.neighbours.offer(e)
}

func (n *node) holds(p Peer) bool {
	return n.table.slot(p.ID).index(p.Addr) >= 0 || n.neighbours.index(p.Addr) >= 0 || n.constrained.slot(p.ID).index(p.Addr) >= 0
}

// consider measures a node that may be nearer than an entry, given that it is at least so far away.
// Only a joiner with a model takes another's word that a node is alive.
func (n *node) consider(p Peer, atLeast uint32, cause machine.Class) {
	if p.Addr == 0 || p.Addr == n.self.Addr || p.ID == n.self.ID {
		return
	}
	slot := n.table.open(p.ID)
	bar := max(slot.bar(), n.neighbours.bar())
	if atLeast >= bar || slot.index(p.Addr) >= 0 {
		return
	}
	if n.proximity == byModel {
		rtt := n.distance(p.Addr, 0)
		if rtt >= bar {
			return
		}
		if cause == machine.Join {
			n.keep(p.at(rtt))
			return
		}
	}
	limit := maxPings
	if slot[0].Addr == 0 {
		limit *= 2
	}
	if len(n.pinged) >= limit || n.pinged[p.Addr] || slot.bar() != math.MaxUint32 && n.neighbours.index(p.Addr) >= 0 {
		return
	}
	if n.pinged == nil {
		n.pinged = map[control.Addr]bool{}
		n.env.After(measureFor, func() { n.pinged = nil })
	}
	n.pinged[p.Addr] = true
	n.ping(p.Addr, cause)
}

// considerAll considers the sender of some entries, and them. Each is at least as far away as the
// difference between its distance from the sender and the sender's from here, if the triangle
// inequality holds; where it does not, a little nearness is lost.
func (n *node) considerAll(h *Header, rtt uint32, entries []Entry) {
	rtt = n.distance(h.From.Addr, rtt)
	if h.Phase == Ready {
		n.consider(h.From, 0, h.Cause)
	}
	for _, e := range entries[:min(len(entries), maxEntries)] {
		switch {
		case rtt != 0 && e.RTT != 0:
			n.consider(e.Peer(), apart(rtt, e.RTT), h.Cause)
		case n.phase == Ready && n.survey == nil:
			n.consider(e.Peer(), math.MaxUint32-1, h.Cause) // unasked for: worth a ping only where there is room
		default:
			n.consider(e.Peer(), 0, h.Cause)
		}
	}
}

// state lists rows first to last of the table, and other parts.
func (n *node) state(first, last int, parts Part) []Entry {
	room := max(0, min(last+1, len(n.table.rows))-first) << n.b
	if parts&FirstsOnly == 0 {
		room *= n.slotSize
	}
	if parts&WithNeighbours != 0 {
		room += len(n.neighbours)
	}
	entries := n.table.collect(make([]Entry, 0, room), first, last, parts&FirstsOnly != 0)
	if parts&WithNeighbours != 0 {
		entries = append(entries, n.neighbours.filled()...)
	}
	for i := 0; parts&WithLeaves != 0 && i < len(n.leaves.all); i++ {
		entries = append(entries, n.leaves.all[i].Entry)
	}
	return entries[max(0, len(entries)-maxEntries):]
}

func (n *node) ask(to control.Addr, cause machine.Class, first, last int, parts Part, own []Entry) {
	n.send(to, &Ask{Header: n.header(cause), Stamp: n.stamp(), First: uint8(first), Last: uint8(last), Parts: parts, Entries: own})
}

func (n *node) onAsk(from control.Addr, m *Ask) {
	if n.phase < Joining {
		return
	}
	n.reply(from, &m.Header, &State{Header: n.header(m.Cause), Echo: m.Stamp, Entries: n.state(int(m.First), int(m.Last), m.Parts)})
	if m.Phase == Ready {
		n.considerAll(&m.Header, 0, m.Entries)
	}
}

func (n *node) onState(from control.Addr, m *State) {
	rtt, asked := n.elapsed(m.Echo)
	if j := n.joining; j != nil && !j.sent {
		if asked && n.phase == Asking && from == j.gateway.Addr {
			j.sample(m.Entries)
		}
		return
	}
	if !asked || from != m.From.Addr {
		rtt = 0
	} else if m.Phase == Ready {
		n.measured(m.From, rtt)
	}
	n.considerAll(&m.Header, rtt, m.Entries)
	if s := n.survey; s != nil && asked && n.join == joinFull {
		for _, e := range m.Entries {
			if digits := e.ID.shared(n.self.ID, n.b); digits >= s.depth {
				n.consult(e, nil)
			} else if digits > 0 && n.slotSize == 1 {
				n.announce(e, s.rows) // a runner-up, for which this node may yet be the nearest
			}
		}
	}
}

// improve is the second stage of a join. The node asks its leaves, its neighbours and the first of
// each slot for the rows that it has in common with them, and keeps nearer entries. Then it tells
// all others whom it knows. It is done again after a merge.
func (n *node) improve(cause machine.Class) {
	if n.survey != nil || len(n.leaves.all) == 0 {
		return
	}
	s := &survey{cause: cause, told: make(map[control.Addr]bool, 256)}
	s.depth = max(n.leaves.next(true).ID.shared(n.self.ID, n.b), n.leaves.next(false).ID.shared(n.self.ID, n.b))
	n.survey = s
	rows := n.firsts()
	for i := range n.leaves.all {
		n.announce(n.leaves.all[i].Entry, rows)
	}
	if n.routing == secure {
		n.locateAll(cause)
	}
	n.after(settleFor/2, func() {
		if n.join == joinFull {
			n.consultAll()
		}
		n.after(2*settleFor, func() {
			rows := n.firsts()
			for e := range n.known(0) {
				n.announce(e, rows)
			}
			n.survey = nil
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

// offering picks the row that holds nodes of as much use to e as to this node. Where a full join has
// several entries in a slot, each of those has told e of itself already.
func (n *node) offering(e Entry, rows [][]Entry) []Entry {
	if n.join == joinFull && n.slotSize > 1 && n.survey.cause == machine.Join {
		return nil
	}
	if row, _ := n.table.place(e.ID); row < len(rows) {
		return rows[row]
	}
	return nil
}

func (n *node) consultAll() {
	clear(n.survey.told)
	rows := n.firsts()
	n.survey.rows = rows
	for _, row := range rows {
		for _, e := range row {
			n.consult(e, rows)
		}
	}
	for e := range n.known(n.survey.depth) {
		n.consult(e, rows)
	}
}

// tell reports whether the survey has yet to reach a node, and notes that it now has.
func (n *node) tell(e Entry) bool {
	told := n.survey.told
	if e.Addr == 0 || e.Addr == n.self.Addr || told[e.Addr] || len(told) >= maxEntries {
		return false
	}
	told[e.Addr] = true
	return true
}

// consult asks a node for state. Those at the survey's depth are asked for all their deeper rows, and
// whom they name is asked in turn, so that every one of them hears of this node.
func (n *node) consult(e Entry, rows [][]Entry) {
	if !n.tell(e) {
		return
	}
	row, _ := n.table.place(e.ID)
	first, last, parts := row, row, Part(0)
	if row >= n.survey.depth {
		first, last = n.survey.depth, idBits
	}
	if slices.ContainsFunc(n.neighbours[:min(closeNeighbours, len(n.neighbours))], func(near Entry) bool { return near.Addr == e.Addr }) {
		first, parts = 0, WithNeighbours
	}
	n.ask(e.Addr, n.survey.cause, first, last, parts, n.offering(e, rows))
}

func (n *node) announce(e Entry, rows [][]Entry) {
	if n.tell(e) {
		n.send(e.Addr, &State{Header: n.header(n.survey.cause), Entries: n.offering(e, rows)})
	}
}
