package pastry

// steer is the nearest-replica heuristic. Prefix routing heads for the root, and can pass by a replica
// that is nearer on the network, above all across a digit boundary. So a node that knows some of the
// likely replicas sends the message to the nearest of them. It returns no entry if it knows none.
func (n *node) steer(m *Route) (best Entry, marks Mark) {
	k, gap := int(m.Replicas), n.leaves.gap()
	consider := func(e Entry) {
		if (best.Addr == 0 || e.RTT < best.RTT) && n.usable(e, 0) {
			best = e
		}
	}
	if n.leaves.covers(m.Key) {
		for i := range n.leaves.all {
			if l := &n.leaves.all[i]; l.ready && l.ID.Closer(m.Key, n.self.ID) && n.leaves.closer(m.Key, l.ID) < k {
				consider(l.Entry)
			}
		}
		return best, Numeric
	}
	if m.Marks&(Steered|Numeric) != 0 {
		return best, 0
	}
	for e := range n.known(0) {
		if e.ID.distance(m.Key).share() < gap*float64(k) && e.ID.Closer(m.Key, n.self.ID) {
			consider(e)
		}
	}
	return best, Steered | Numeric
}
