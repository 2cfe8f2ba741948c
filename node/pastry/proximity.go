package pastry

import (
	"math"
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
	// noise is by how many microseconds two samples of one round trip differ when machines or links are busy.
	noise = 15000
)

// measuring keeps the table and the neighbourhood set near.
type measuring struct {
	pinged map[control.Addr]bool
	survey *survey // while one lasts
	noisy  int     // samples that have differed much from an earlier one
}

func (n *node) newPing(h Header) Message { return &Ping{Header: h, Stamp: n.stamp()} }

func (n *node) ping(addr control.Addr, cause machine.Class) {
	n.env.Send(addr, n.newPing(n.header(cause)))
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
			if apart(old.RTT, rtt) > noise {
				n.noisy++
			}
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
	if len(n.pinged) < limit && (slot.bar() == math.MaxUint32 || n.neighbours.index(p.Addr) < 0) {
		n.pingOnce(p.Addr, cause)
	}
}

func (n *node) pingOnce(addr control.Addr, cause machine.Class) {
	if n.pinged == nil {
		n.pinged = map[control.Addr]bool{}
		n.env.After(measureFor, func() { n.pinged = nil })
	}
	if !n.pinged[addr] {
		n.pinged[addr] = true
		n.ping(addr, cause)
	}
}

// considerAll considers some entries that came from a node so far away. Each is at least as far away as
// the difference between that and its own distance from the node, if the triangle inequality holds;
// where it does not, a little nearness is lost. What nobody asked for is worth a ping only for an empty slot.
func (n *node) considerAll(h *Header, rtt uint32, asked bool, entries []Entry) {
	rtt = n.distance(h.From.Addr, rtt)
	for _, e := range entries[:min(len(entries), maxEntries)] {
		switch {
		case !asked && n.proximity == byPing && len(n.table.slot(e.ID).filled()) > 0:
		case rtt != 0 && e.RTT != 0:
			n.consider(e.Peer(), apart(rtt, e.RTT), h.Cause)
		default:
			n.consider(e.Peer(), 0, h.Cause)
		}
	}
}

// considerSender considers a member that has spoken, and may have said how far away it is.
func (n *node) considerSender(from control.Addr, h *Header, rtt uint32) {
	switch {
	case h.Phase != Ready || from != h.From.Addr:
	case rtt != 0:
		n.measured(h.From, min(rtt, micros(longestRTT)))
	default:
		n.consider(h.From, 0, h.Cause)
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

func (n *node) question(cause machine.Class, first, last int, parts Part) *Ask {
	return &Ask{Header: n.header(cause), Stamp: n.stamp(), First: uint8(first), Last: uint8(last), Parts: parts}
}

func (n *node) onAsk(from control.Addr, m *Ask) {
	if n.phase < Joining {
		return
	}
	n.reply(from, &m.Header, &State{Header: n.header(m.Cause), Echo: m.Stamp, Entries: n.state(int(m.First), int(m.Last), m.Parts)})
	if m.Phase == Ready {
		n.considerSender(from, &m.Header, m.RTT)
		n.considerAll(&m.Header, m.RTT, false, m.Entries)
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
	if !asked {
		rtt = m.RTT
	}
	n.considerSender(from, &m.Header, rtt)
	n.considerAll(&m.Header, rtt, asked || n.joining != nil, m.Entries)
	if asked && n.survey != nil {
		n.follow(m.Entries)
	}
}
