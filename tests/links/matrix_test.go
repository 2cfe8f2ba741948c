//go:build linux

package links

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/netem/kernel"
)

func randomPairs(nodes, count int) [][2]int {
	random := rand.New(rand.NewPCG(1, 2))
	pairs := make([][2]int, count)
	for i := range pairs {
		from := random.IntN(nodes)
		pairs[i] = [2]int{from, (from + 1 + random.IntN(nodes-1)) % nodes}
	}
	return pairs
}

// tripErrors pings pairs that must answer, and returns how much longer than modelled each took.
func (r *rig) tripErrors(m *netem.Model, pairs [][2]int) []time.Duration {
	trips := r.probe(patience, pairs...)
	require.Positive(r, slices.Min(trips), "a ping was lost")
	for i, p := range pairs {
		trips[i] -= m.Link(p[0], p[1]).Delay + m.Link(p[1], p[0]).Delay
	}
	return trips
}

func span(first, end int) []int {
	nodes := make([]int, end-first)
	for i := range nodes {
		nodes[i] = first + i
	}
	return nodes
}

func TestAMatrixOf300Nodes(t *testing.T) {
	r := newRig(t, world(300))
	if k, ok := r.links.(*kernel.Switch); ok {
		assert.Less(t, k.Queues(), 200, "queues must follow profiles, not the 89,700 pairs")
	}
	holds := func(m *netem.Model) {
		require.NoError(t, r.links.SetModel(m))
		atBest(t, 2*late, func() time.Duration {
			errs := r.tripErrors(m, randomPairs(300, 300))
			require.GreaterOrEqual(t, slices.Min(errs), -early)
			t.Logf("round-trip error: p50 %v, p99 %v", quantile(errs, 0.5), quantile(errs, 0.99))
			return quantile(errs, 0.5)
		})
	}
	holds(r.model)

	r.faults(netem.Fault{Sides: [][]int{span(0, 150), span(150, 300)}, Cut: true})
	pairs := randomPairs(300, 300)
	for i, trip := range r.probe(3*time.Second, pairs...) {
		assert.Equal(t, pairs[i][0]/150 == pairs[i][1]/150, trip > 0, "pair %v", pairs[i])
	}
	holds(r.model.With([]netem.Fault{{From: span(0, 50), To: span(50, 150), Shape: netem.Profile{Delay: 400 * ms}}}))
	assert.Zero(t, r.links.Stats().Dropped)
}
