package topologies

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Stats describes the round trips between a world's nodes.
type Stats struct {
	Sites  int // distinct sites that have a node
	RTTP50 time.Duration
	// ViolatingTriples is the share of triples in which one round trip is longer than the other two together.
	ViolatingTriples float64
	// RelayPairs is the share of pairs that some third node, as a relay, makes over 10% faster.
	RelayPairs float64
}

// Stats samples at most this many nodes, and this many of their pairs, each with every third node.
const statsNodes, statsPairs = 500, 1 << 16

// Stats is exact up to 256 nodes, and beyond that takes a fixed sample. Where the two directions of a pair
// differ, each counts by itself as a round trip of twice its delay, as it stands in a measured matrix.
func (w *World) Stats() Stats {
	sites := map[string]bool{}
	for _, place := range w.Places {
		sites[place.Site] = true
	}
	delete(sites, "")
	stats := Stats{Sites: len(sites)}

	random := rand.New(rand.NewPCG(1, 1))
	n := min(len(w.ends), statsNodes)
	if n < 2 {
		return stats
	}
	nodes := random.Perm(len(w.ends))[:n]
	from, to := make([]time.Duration, n*n), make([]time.Duration, n*n)
	delays := make([]time.Duration, 0, n*n)
	for i, a := range nodes {
		for j, b := range nodes {
			from[i*n+j] = w.Delay(a, b)
			to[j*n+i] = from[i*n+j]
			if i != j {
				delays = append(delays, from[i*n+j])
			}
		}
	}
	slices.Sort(delays)
	stats.RTTP50 = delays[len(delays)/2-1] + delays[len(delays)/2]

	const rounding = 2 * time.Nanosecond
	pairs, violations, relayed := 0, 0, 0
	for _, pair := range random.Perm(n * n)[:min(n*n, statsPairs)] {
		i, j := pair/n, pair%n
		if i == j {
			continue
		}
		direct, seconds := from[pair], to[j*n:][:n]
		best := direct
		for k, first := range from[i*n:][:n] {
			if relay := first + seconds[k]; relay < direct-rounding {
				violations++
				best = min(best, relay)
			}
		}
		if pairs++; 10*best < 9*direct {
			relayed++
		}
	}
	stats.RelayPairs = float64(relayed) / float64(pairs)
	// Each pair with a third node tries one of a triple's three sides, and only the longest can be too long.
	stats.ViolatingTriples = min(3*float64(violations)/float64(max(pairs*(n-2), 1)), 1)
	return stats
}
