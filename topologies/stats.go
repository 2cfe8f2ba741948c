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

// statsNodes is the most nodes that Stats compares; the work grows with its cube.
const statsNodes = 500

// Stats is exact up to 500 nodes. Of more it takes a fixed sample of 500.
func (w *World) Stats() Stats {
	sites := map[string]bool{}
	for _, place := range w.Places {
		sites[place.Site] = true
	}
	delete(sites, "")
	stats := Stats{Sites: len(sites)}

	nodes := rand.New(rand.NewPCG(1, 1)).Perm(len(w.ends))
	nodes = nodes[:min(len(nodes), statsNodes)]
	n := len(nodes)
	if n < 2 {
		return stats
	}
	rtt := make([][]time.Duration, n)
	var pairs []time.Duration
	for i, a := range nodes {
		rtt[i] = make([]time.Duration, n)
		for j, b := range nodes {
			rtt[i][j] = w.rtt(a, b)
		}
		pairs = append(pairs, rtt[i][:i]...)
	}
	slices.Sort(pairs)
	stats.RTTP50 = (pairs[(len(pairs)-1)/2] + pairs[len(pairs)/2]) / 2

	// Only a triple's longest side can break the inequality, so counting by sides counts each triple once.
	const rounding = 4 * time.Nanosecond
	violations, relayed := 0, 0
	for i := range n {
		for j, direct := range rtt[i][:i] {
			best := direct
			for k, first := range rtt[i] {
				if detour := first + rtt[j][k]; detour < direct-rounding {
					violations++
					best = min(best, detour)
				}
			}
			if 10*best < 9*direct {
				relayed++
			}
		}
	}
	stats.RelayPairs = float64(relayed) / float64(len(pairs))
	stats.ViolatingTriples = float64(violations) / float64(max(len(pairs)*(n-2)/3, 1))
	return stats
}
