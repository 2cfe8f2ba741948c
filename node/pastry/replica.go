package pastry

import (
	"cmp"
	"slices"
)

const maxLikely = 6

// steer is the nearest-replica heuristic. Prefix routing heads for the root, and can pass by a replica
// that is nearer on the network, above all across a digit boundary. So a node estimates from its leaf
// set how far from the key replicas can lie, and ranks those that it knows there by nearness.
//
// The message carries that ranking, since earlier nodes are nearer its source than later ones. It
// visits them in order, and each that turns out to be no replica strikes off all that are no closer.
// steer returns no entry if it knows of no likely replica.
func (n *node) steer(m *Route, k int) Entry {
	likely := func(e Entry) bool {
		return e.ID.Closer(m.Key, n.self.ID) && n.usable(e, n.self.Addr) && n.leaves.closer(m.Key, e.ID) < k
	}
	var ranking []Entry
	for _, e := range m.Likely[:min(len(m.Likely), maxLikely)] {
		if likely(e) {
			ranking = append(ranking, e)
		}
	}
	inherited := len(ranking)
	reach, inRange := n.leaves.gap()*float64(k), n.leaves.spans(m.Key)
	offer := func(entries []Entry) {
		for _, e := range entries {
			if e.Addr != 0 && (inRange || e.ID.distance(m.Key).share() < reach) && likely(e) &&
				!slices.ContainsFunc(ranking, func(r Entry) bool { return r.Addr == e.Addr }) {
				ranking = append(ranking, e)
			}
		}
	}
	if inRange || m.Marks&Numeric != 0 || n.self.ID.distance(m.Key).share() < 2*reach {
		for i := range n.leaves.all {
			offer([]Entry{n.leaves.all[i].Entry})
		}
	}
	if !inRange {
		width := uint64(min(reach, 0.25) * (1 << 64))
		for _, id := range []ID{m.Key, {Hi: m.Key.Hi - width/2}, {Hi: m.Key.Hi + width/2}, {Hi: m.Key.Hi - width}, {Hi: m.Key.Hi + width}} {
			offer(n.table.slot(id))
		}
		offer(n.neighbours)
	}
	if len(ranking) == 0 {
		return Entry{}
	}
	slices.SortStableFunc(ranking[inherited:], func(a, b Entry) int { return cmp.Compare(a.RTT, b.RTT) })
	next := ranking[0]
	m.Likely = ranking[1:min(len(ranking), maxLikely+1)]
	if inherited > 0 {
		next.RTT = 0 // that was another node's
	}
	return next
}
