package kademlia

import (
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	// calmPerBucket is how long the neighbours must have been unchanged before a refresh, for each
	// bucket that it will walk. A refresh amid a wave of joins or deaths is stale when it ends.
	calmPerBucket = 2 * time.Second
	// maxWaitForCalm lets a node refresh under churn that never rests.
	maxWaitForCalm = 3 * time.Minute
	// minBucketWalks makes a refresh of a shallow table go round its buckets again. libp2p spends
	// more walks than these on buckets within the neighbourhood, which the last walk covers at once.
	minBucketWalks = 6
)

// drifted reports whether a seventh of the neighbours have changed since the size was sampled.
func (n *node) drifted() bool { return 7*n.upkeep.changes > len(n.table.neighbours()) }

func (n *node) refreshWhenCalm() {
	u := &n.upkeep
	if u.refreshing {
		return
	}
	u.refreshing = true
	limit, stagger := n.env.Now()+maxWaitForCalm, n.within(2*calmPerBucket)
	var await func()
	await = func() {
		calmAt := u.changedAt + time.Duration(n.table.depth()+1)*calmPerBucket + stagger
		if wait := min(calmAt, limit) - n.env.Now(); wait > 0 {
			n.env.After(wait, await)
			return
		}
		n.refresh()
	}
	n.env.After(stagger, await)
}

// refresh pings the peers that have long been quiet, and then walks to a random key in each bucket
// in turn and to the node's own id. Those walks are also the samples of the size estimate.
func (n *node) refresh() {
	u := &n.upkeep
	for _, e := range n.table.entries {
		if n.env.Now()-e.heard >= n.options.refresh {
			n.ping(e.peer)
		}
	}
	outdated := n.drifted()
	if outdated {
		u.changes = 0
	}
	var fresh []sample
	var take func(turn int)
	take = func(turn int) {
		key, buckets := n.self.id, n.table.depth()+1
		last := turn >= max(buckets, minBucketWalks)
		if !last {
			key = n.randomKey(turn % buckets)
		}
		w := n.newWalk(key, machine.Other)
		w.start(w.survey(n.options.k, func() {
			fresh = n.sample(fresh, w)
			if !last {
				take(turn + 1)
				return
			}
			n.size.add(fresh, outdated)
			n.env.Changed()
			u.refreshing, u.refreshedAt = false, n.env.Now()
			if n.drifted() || n.size.estimate == 0 {
				n.refreshWhenCalm()
			}
		}))
	}
	take(0)
}

// randomKey draws a key that shares exactly b leading bits with this node's id.
func (n *node) randomKey(b int) control.ID {
	var distance control.ID
	b = min(b, idBits-1)
	for i := b / 64; i < len(distance); i++ {
		distance[i] = n.env.Rand().Uint64()
	}
	distance[b/64] = (distance[b/64] | 1<<63) >> (b % 64)
	return n.self.id.Xor(distance)
}
