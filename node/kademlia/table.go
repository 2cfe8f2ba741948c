package kademlia

import (
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

// table holds the peers that a node has heard from, closest first. Bucket b is the run of entries
// that share exactly b leading bits with the node, and admits k. The first k entries are the
// node's neighbours, and are admitted even into a full bucket.
type table struct {
	self    control.ID
	k       int
	entries []entry
}

type entry struct {
	peer
	heard time.Duration
	rtt   time.Duration // zero until it has answered a request
}

const idBits = 256

// commonBits counts the leading bits that two ids share.
func commonBits(a, b control.ID) int {
	for i := range a {
		if d := a[i] ^ b[i]; d != 0 {
			return 64*i + bits.LeadingZeros64(d)
		}
	}
	return idBits
}

func bit(id *control.ID, i int) uint64 { return id[i/64] >> (63 - i%64) & 1 }

// closer reports whether a is closer to key than b is.
func closer(key, a, b *control.ID) bool {
	for i := range key {
		if a[i] != b[i] {
			return a[i]^key[i] < b[i]^key[i]
		}
	}
	return false
}

// position is where id is or belongs.
func (t *table) position(id control.ID) (int, bool) {
	i := sort.Search(len(t.entries), func(i int) bool { return !closer(&t.self, &t.entries[i].id, &id) })
	return i, i < len(t.entries) && t.entries[i].id == id
}

// entry returns p's entry, or nil. It is valid until the table changes.
func (t *table) entry(p peer) *entry {
	if i, ok := t.position(p.id); ok && t.entries[i].addr == p.addr {
		return &t.entries[i]
	}
	return nil
}

func (t *table) neighbours() []entry { return t.entries[:min(t.k, len(t.entries))] }

func (t *table) bucket(b int) []entry {
	end := func(b int) int {
		return sort.Search(len(t.entries), func(i int) bool { return commonBits(t.self, t.entries[i].id) < b })
	}
	return t.entries[end(b+1):end(b)]
}

// depth is the bucket of the farthest neighbour. All peers in deeper buckets are neighbours.
func (t *table) depth() int {
	if len(t.entries) < t.k {
		return 0
	}
	return commonBits(t.self, t.entries[t.k-1].id)
}

// add notes a message from p, and reports whether that changed the neighbours. A full bucket
// keeps its old peers, and an id keeps its first address, until they stop answering.
func (t *table) add(p peer, now, rtt time.Duration) bool {
	i, known := t.position(p.id)
	if known {
		if e := &t.entries[i]; e.addr == p.addr {
			e.heard = now
			if rtt > 0 {
				e.rtt = rtt
			}
		}
		return false
	}
	if p.id == t.self || i >= t.k && len(t.bucket(commonBits(t.self, p.id))) >= t.k {
		return false
	}
	if twin := slices.IndexFunc(t.entries, func(e entry) bool { return e.addr == p.addr }); twin >= 0 {
		t.entries = slices.Delete(t.entries, twin, twin+1) // one address has one id: its latest
		return t.add(p, now, rtt) || twin < t.k
	}
	t.entries = slices.Insert(t.entries, i, entry{p, now, rtt})
	if i < t.k && len(t.entries) > t.k && len(t.bucket(commonBits(t.self, t.entries[t.k].id))) > t.k {
		t.entries = slices.Delete(t.entries, t.k, t.k+1) // it was kept only as a neighbour
	}
	return i < t.k
}

// remove forgets a peer of the table, and reports whether it was a neighbour.
func (t *table) remove(p peer) bool {
	i, _ := t.position(p.id)
	t.entries = slices.Delete(t.entries, i, i+1)
	return i < t.k
}

// nearest returns the count peers closest to key, in order, leaving one out.
func (t *table) nearest(key control.ID, count int, except control.ID) peers {
	if count == 0 || len(t.entries) == 0 {
		return nil
	}
	return descend(make(peers, 0, count), t.entries, &key, &except)
}

// descend fills found. Entries sorted by distance from any one id are the leaves of a binary trie,
// so it splits them where they first differ and takes key's side first.
func descend(found peers, entries []entry, key, except *control.ID) peers {
	for len(entries) > 1 && len(found) < cap(found) {
		fork := commonBits(entries[0].id, entries[len(entries)-1].id)
		side := bit(&entries[0].id, fork)
		split := sort.Search(len(entries), func(i int) bool { return bit(&entries[i].id, fork) != side })
		near, far := entries[:split], entries[split:]
		if bit(key, fork) != side {
			near, far = far, near
		}
		found, entries = descend(found, near, key, except), far
	}
	if len(found) < cap(found) && entries[0].id != *except {
		found = append(found, entries[0].peer)
	}
	return found
}
