package stage

import (
	"math/rand/v2"
	"testing"
)

func TestPairsAreDistinct(t *testing.T) {
	nodes := []int{3, 5, 8, 13, 21, 34, 55}
	for count, want := range map[int]int{1: 1, 20: 20, 21: 21, 1000: 21} {
		seen := map[[2]int]bool{}
		for _, p := range Pairs(rand.New(rand.NewPCG(1, 2)), nodes, count) {
			if p[0] != p[1] {
				seen[[2]int{min(p[0], p[1]), max(p[0], p[1])}] = true
			}
		}
		if len(seen) != want {
			t.Errorf("asked for %d: %d distinct pairs, want %d", count, len(seen), want)
		}
	}
}
