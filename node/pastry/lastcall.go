package pastry

import (
	"time"

	"github.com/proofbox/proofbox/node/machine"
)

// A leaf is given up for having missed its tries, but the fault that hid it may have ended since the
// last of them. So for a while its heir answers for its keys only after calling it once more.

const (
	// lastCallFor outlasts the tick by which a leaf that is alive after all has spoken for itself.
	lastCallFor = lease
	// callEvery bounds the calls to one lost leaf, however many messages come for its keys.
	callEvery = 100 * time.Millisecond
)

// callsLost pings the leaves lost of late that would own t's key, and reports whether t must wait for them.
// One that answers is greeted, and so takes the key back.
func (n *node) callsLost(t *transit) bool {
	m, now := t.route, n.env.Now()
	if t.calledUntil != 0 || m.Purpose != ToLookUp && m.Purpose != ToDeliver {
		return now < t.calledUntil
	}
	var wait time.Duration
	for i := range n.lost {
		l := &n.lost[i]
		if now-l.since > lastCallFor || !l.ID.Closer(m.Key, n.self.ID) {
			continue
		}
		wait = max(wait, probeSlack+roundTrip(l.RTT)+n.grace())
		if now-l.pinged >= callEvery || l.pinged == l.since {
			l.pinged = now
			n.sendEveryWay(l.Addr, machine.Other, 1, n.newPing)
		}
	}
	if wait == 0 {
		return false
	}
	t.calledUntil = now + wait
	n.after(wait, func() { n.stirred = true })
	return true
}
