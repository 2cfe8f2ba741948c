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
	// heads are the first words of the entries' ids, which decide nearly every search. A simulated node
	// finds its table out of the processor's cache, and these take a seventh of the room.
	heads []uint64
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
	i := sort.Search(len(t.heads), func(i int) bool { return t.heads[i]^t.self[0] >= id[0]^t.self[0] })
	for i < len(t.heads) && t.heads[i] == id[0] && closer(&t.self, &t.entries[i].id, &id) {
		i++
	}
	return i, i < len(t.heads) && t.holds(i, &id)
}

func (t *table) holds(i int, id *control.ID) bool {
	return t.heads[i] == id[0] && t.entries[i].id == *id
}

// word is one word of an entry's id.
func (t *table) word(i, w int) uint64 {
	if w == 0 {
		return t.heads[i]
	}
	return t.entries[i].id[w]
}

func (t *table) bucketOf(i int) int {
	if d := t.heads[i] ^ t.self[0]; d != 0 {
		return bits.LeadingZeros64(d)
	}
	return commonBits(t.self, t.entries[i].id)
}

func (t *table) delete(i int) {
	t.entries, t.heads = slices.Delete(t.entries, i, i+1), slices.Delete(t.heads, i, i+1)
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
		return sort.Search(len(t.entries), func(i int) bool { return t.bucketOf(i) < b })
	}
	return t.entries[end(b+1):end(b)]
}

// depth is the bucket of the farthest neighbour. All peers in deeper buckets are neighbours.
func (t *table) depth() int {
	if len(t.entries) < t.k {
		return 0
	}
	return t.bucketOf(t.k - 1)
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
		t.delete(twin) // one address has one id: its latest
		return t.add(p, now, rtt) || twin < t.k
	}
	t.entries, t.heads = slices.Insert(t.entries, i, entry{p, now, rtt}), slices.Insert(t.heads, i, p.id[0])
	if i < t.k && len(t.entries) > t.k && len(t.bucket(t.bucketOf(t.k))) > t.k {
		t.delete(t.k) // it was kept only as a neighbour
	}
	return i < t.k
}

// remove forgets a peer of the table, and reports whether it was a neighbour.
func (t *table) remove(p peer) bool {
	i, _ := t.position(p.id)
	t.delete(i)
	return i < t.k
}

// nearest returns the count peers closest to key, in order, leaving one out.
func (t *table) nearest(key control.ID, count int, except control.ID) peers {
	if count == 0 || len(t.entries) == 0 {
		return nil
	}
	var room [64]int
	places := t.descend(room[:0], min(count+1, len(t.entries)), 0, len(t.entries), &key)
	found := make(peers, 0, min(count, len(places)))
	for _, i := range places {
		if len(found) < count && !t.holds(i, &except) {
			found = append(found, t.entries[i].peer)
		}
	}
	return found
}

// descend appends the places of the entries between two places, closest to key first, until it has count.
// Entries sorted by distance from any one id are the leaves of a binary trie, so it splits them where
// they first differ and takes key's side first.
func (t *table) descend(places []int, count, from, to int, key *control.ID) []int {
	for to-from > 1 && len(places) < count {
		w := 0
		for t.word(from, w) == t.word(to-1, w) {
			w++
		}
		first := t.word(from, w)
		fork := uint64(1) << (bits.Len64(first^t.word(to-1, w)) - 1)
		split := to - 1 // the far side is at most one bucket
		for (t.word(split-1, w)^first)&fork != 0 {
			split--
		}
		if (key[w]^first)&fork == 0 {
			places, from = t.descend(places, count, from, split, key), split
		} else {
			places, to = t.descend(places, count, split, to, key), split
		}
	}
	if len(places) < count {
		places = append(places, from)
	}
	return places
}
