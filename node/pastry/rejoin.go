package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	maxLost     = 64
	lostFor     = 20 * time.Second // while others may still be listing a lost node
	recallTicks = 2                // how often one remembered node is pinged

	pingLostEvery = time.Second // at most, on hearing of it

	hopLimit = 32
	// searchQuiet is how long a search that was heard spares this node its own.
	searchQuiet = 10 * time.Second
	// searchers is how many nodes of a ring would search in one tick, if none heard another.
	searchers = 2
	// guides is how many members of a ring answer a joiner's search.
	guides = 32

	// A node passes on the news of a merge at most once in mergeFor, and mends its table mergeSettle later.
	mergeFor    = 10 * time.Second
	mergeSettle = 3 * time.Second
)

var searchTTLs = [...]int{2, 8, hopLimit}

type lostPeer struct {
	Entry
	since, pinged time.Duration
}

// rejoining finds other rings, and spreads a merge.
type rejoining struct {
	lost       []lostPeer // leaves that were given up, the latest last
	quietUntil time.Duration
	strangers  int // members that have pushed into the leaf set of late
	since      time.Duration
}

func (n *node) lostIndex(addr control.Addr) int {
	return slices.IndexFunc(n.lost, func(l lostPeer) bool { return l.Addr == addr })
}

func (n *node) remember(p Entry) {
	if i := n.lostIndex(p.Addr); i >= 0 {
		n.lost = slices.Delete(n.lost, i, i+1)
	} else if len(n.lost) == maxLost {
		n.lost = slices.Delete(n.lost, 0, 1)
	}
	n.lost = append(n.lost, lostPeer{Entry: p, since: n.env.Now(), pinged: n.env.Now()})
}

// lostLately reports whether hearsay about p is likely to be out of date. It gets one ping for all that.
func (n *node) lostLately(p Peer, relays ...control.Addr) bool {
	i := n.lostIndex(p.Addr)
	if i < 0 || n.env.Now()-n.lost[i].since > lostFor {
		return false
	}
	n.pingLost(i, relays...)
	return true
}

// pingLost pings straight, and through the relays too if an earlier ping has gone unanswered.
func (n *node) pingLost(i int, relays ...control.Addr) {
	if l, now := &n.lost[i], n.env.Now(); now-l.pinged > pingLostEvery+n.grace() {
		if l.pinged == l.since {
			relays = nil
		}
		l.pinged = now
		n.sendEveryWay(l.Addr, machine.Other, 0, n.newPing, relays...)
	}
}

// recall takes an answer from a node that may have been given up.
func (n *node) recall(h *Header) {
	i := n.lostIndex(h.From.Addr)
	if i < 0 {
		return
	}
	if n.env.Now()-n.lost[i].since < tickEvery {
		n.bePatient()
	}
	n.lost = slices.Delete(n.lost, i, i+1)
	if h.Phase == Ready && n.phase == Ready && !n.leaves.spans(h.From.ID) {
		n.introduce(n.self, h.From.Addr) // it is no longer a leaf, but may be in another ring
	}
}

// introduce has a node route to p's id, so that whoever is there in that node's ring greets p.
func (n *node) introduce(p Peer, to control.Addr) {
	n.send(to, &Route{Header: n.header(machine.Other), Purpose: ToMeet, Key: p.ID, Source: p, Path: []control.Addr{n.self.Addr}})
}

// lookForRings is each tick's share of the search for another ring.
func (n *node) lookForRings() {
	random := n.env.Rand()
	if n.rejoins(byRemembered) && len(n.lost) > 0 {
		pings := 0
		if len(n.leaves.all) < n.leaves.reach {
			pings = min(3, len(n.lost)) // a small ring has few to share the work
		} else if n.ticks%recallTicks == 0 {
			pings = 1
		}
		for _, i := range random.Perm(len(n.lost))[:pings] {
			n.ping(n.lost[i].Addr, machine.Other)
		}
	}
	if n.rejoins(byMulticast) && n.env.Now() >= n.quietUntil && random.Float64() < searchers*n.leaves.gap() {
		n.search(0)
	}
}

// search multicasts ever farther, until another ring answers or the hop limit is reached.
func (n *node) search(step int) {
	n.env.Multicast(searchTTLs[step], &Search{Header: n.header(machine.Other), Far: searchTTLs[step] == hopLimit})
	if step+1 == len(searchTTLs) {
		n.quietUntil = n.env.Now() + searchQuiet
		return
	}
	strangers := n.strangers
	n.after(seekEvery, func() {
		if n.strangers == strangers && n.env.Now() >= n.quietUntil {
			n.search(step + 1)
		}
	})
}

// onSearch answers a joiner. A member's search needs no answer of its own: as with any message, a
// node that should have the sender as a leaf and has not will greet it. So one ring stays silent.
func (n *node) onSearch(from control.Addr, m *Search) {
	switch {
	case m.Phase == Ready:
		if m.Far {
			n.quietUntil = n.env.Now() + searchQuiet
		}
	case n.phase == Ready && n.env.Rand().Float64() < guides*n.leaves.gap():
		n.reply(from, &m.Header, &Pong{Header: n.header(machine.Join), Echo: m.Stamp})
	case n.phase == Seeking && m.From.ID.less(n.self.ID):
		n.joining.rivalUntil = n.env.Now() + rivalFor
	}
}

// noticeStranger is told of each member that is about to become a leaf. One that replaces a lost
// leaf comes in at the edge; several that come in close by are another ring. Leaf sets alone would
// zip the two together in time linear in their size, so the node introduces a distant member of its
// own ring to the other, and the merge goes on from there too.
func (n *node) noticeStranger(p Peer) {
	if !n.leaves.full() || n.leaves.rank(p.ID) > (n.leaves.reach-1)/2 {
		return
	}
	if now := n.env.Now(); now-n.since > mergeFor {
		n.strangers, n.since = 0, now
	}
	if n.strangers++; n.strangers != min(3, n.leaves.reach-1) {
		return
	}
	if distant := n.state(0, 0, 0); len(distant) > 0 {
		n.introduce(distant[n.env.Rand().IntN(len(distant))].Peer(), p.Addr)
	}
	if n.repair {
		n.after(mergeSettle/2+n.upTo(mergeSettle), func() { n.widen(p) })
	}
}

// widen mends the table after a merge. One from a ring of some size is still near, and lacks only
// the slots that the other ring alone can fill; a leaf from that ring has much the same slots.
func (n *node) widen(stranger Peer) {
	if len(n.table.collect(nil, 0, 0, false)) < n.slotSize<<n.b/2 {
		n.improve(machine.Repair)
		return
	}
	m := n.question(machine.Repair, 0, idBits, FirstsOnly)
	m.Stamp = 0 // so that the answer counts as unasked for
	n.send(stranger.Addr, m)
}
