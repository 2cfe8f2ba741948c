package kademlia

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proofbox/proofbox/node/control"
)

// The oracle is a sort by control.XOR, which shares no code with the table.
func TestTableAgreesWithSorting(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		tab := table{self: randomPeer(random, 0).id, k: 2 + random.IntN(20)}
		byDistance := func(key control.ID, ps peers) peers {
			return slices.SortedFunc(slices.Values(ps), func(a, b peer) int { return control.XOR.Closer(key, a.id, b.id) })
		}
		var met, kept peers
		for addr := range 1 + random.IntN(600) {
			p := randomPeer(random, addr+1)
			if seed%4 == 0 { // ids that differ only in their last words
				p.id[0], p.id[1] = tab.self[0], tab.self[1]
			}
			met = append(met, p)
			tab.add(p, 0, 0)
		}
		for _, e := range tab.entries {
			kept = append(kept, e.peer)
		}
		if k := min(tab.k, len(met)); !slices.Equal(kept[:k], byDistance(tab.self, met)[:k]) {
			t.Fatalf("seed %d: the neighbours are not the closest of all that it met", seed)
		}
		for b := range idBits {
			inBucket := 0
			for _, p := range met {
				if commonBits(tab.self, p.id) == b {
					inBucket++
				}
			}
			if got := len(tab.bucket(b)); got != min(inBucket, tab.k) {
				t.Fatalf("seed %d: bucket %d holds %d of %d, with k = %d", seed, b, got, inBucket, tab.k)
			}
		}
		for range 20 {
			key, except, count := randomPeer(random, 0).id, kept[random.IntN(len(kept))], random.IntN(40)
			want := slices.DeleteFunc(byDistance(key, kept), func(p peer) bool { return p == except })
			if got := tab.nearest(key, count, except.id); !slices.Equal(got, want[:min(count, len(want))]) {
				t.Fatalf("seed %d: the %d nearest to %v are wrong", seed, count, key)
			}
		}
	}
}

func TestAnAddressHasOneIDAndAnIDKeepsItsAddress(t *testing.T) {
	tab := table{k: 20}
	for i := range uint64(30) {
		tab.add(peer{control.ID{i + 1}, 5}, 0, 0)
	}
	tab.add(peer{control.ID{30}, 6}, 0, 0)
	if len(tab.entries) != 1 || tab.entries[0].peer != (peer{control.ID{30}, 5}) {
		t.Errorf("the table holds %v", tab.entries)
	}
}

func TestRandomKeysFallInTheirBuckets(t *testing.T) {
	n := newStage(t, 1, "").node
	for b := range idBits {
		if got := commonBits(n.self.id, n.randomKey(b)); got != b {
			t.Errorf("a key for bucket %d lies in %d", b, got)
		}
	}
}
