package netem

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

const ms = time.Millisecond

func sloped(nodes int) Network {
	return Network{
		Nodes: nodes,
		Delay: func(from, to int) time.Duration { return time.Duration(from+2*to) * ms },
		Hops:  func(_, to int) int { return to },
	}
}

// covers is Fault's comment, word for word.
func covers(f Fault, from, to int) bool {
	forwards := func(from, to int) bool {
		for i, side := range f.Sides {
			if slices.Contains(side, from) && slices.Contains(slices.Concat(f.Sides[i+1:]...), to) {
				return true
			}
		}
		return slices.Contains(f.From, from) && slices.Contains(f.To, to) || slices.Contains(f.Pairs, [2]int{from, to})
	}
	return from != to && (forwards(from, to) || !f.OneWay && forwards(to, from))
}

// drawFaults gives a few faults, at times after enough empty ones to straddle two words of a class.
func drawFaults(t *rapid.T, nodes int) []Fault {
	node := rapid.IntRange(0, nodes-1)
	some := rapid.SliceOfN(node, 0, nodes)
	fault := rapid.Custom(func(t *rapid.T) Fault {
		return Fault{
			From: some.Draw(t, "from"), To: some.Draw(t, "to"),
			Pairs:  rapid.SliceOfN(rapid.Custom(func(t *rapid.T) [2]int { return [2]int{node.Draw(t, "a"), node.Draw(t, "b")} }), 0, 2*nodes).Draw(t, "pairs"),
			Sides:  rapid.SliceOfN(some, 0, 4).Draw(t, "sides"),
			OneWay: rapid.Bool().Draw(t, "one way"), Cut: rapid.Bool().Draw(t, "cut"),
			Shape: Profile{Delay: time.Second, Loss: rapid.SampledFrom([]float64{0, 0, 0.5, 1}).Draw(t, "loss")},
		}
	})
	return append(make([]Fault, rapid.SampledFrom([]int{0, 62}).Draw(t, "empty")), rapid.SliceOfN(fault, 0, 5).Draw(t, "faults")...)
}

func TestLinksAgreeWithAPlainReadingOfTheFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := sloped(rapid.IntRange(1, 12).Draw(t, "nodes"))
		faults := drawFaults(t, n.Nodes)
		m := NewModel(n).With([]Fault{{From: []int{0}, To: []int{n.Nodes - 1}, Cut: true}}).With(faults)
		for from := range n.Nodes {
			for to := range n.Nodes {
				var want Link
				if from != to {
					want.Delay, want.Hops = n.Delay(from, to), to
				}
				for _, f := range faults {
					if covers(f, from, to) {
						want.Cut = want.Cut || f.Cut
						want.Delay += f.Shape.Delay
						want.Loss += (1 - want.Loss) * f.Shape.Loss
					}
				}
				if got := m.Link(from, to); got != want {
					t.Fatalf("link %d to %d is %+v, want %+v", from, to, got, want)
				}
			}
		}
	})
}

func TestPartsAgreeWithASearchOfEveryPair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.IntRange(1, 12).Draw(t, "nodes")
		m := NewModel(sloped(nodes)).With(drawFaults(t, nodes))
		live := rapid.SliceOfN(rapid.SampledFrom([]bool{true, true, true, false}), nodes, nodes).Draw(t, "live")
		want, count := slices.Repeat([]int{-1}, nodes), 0
		var reach func(node int)
		reach = func(node int) {
			want[node] = count
			for other := range nodes {
				if live[other] && want[other] < 0 && !m.Link(node, other).Dead() && !m.Link(other, node).Dead() {
					reach(other)
				}
			}
		}
		for node := range nodes {
			if live[node] && want[node] < 0 {
				reach(node)
				count++
			}
		}
		assert.Equal(t, want, m.Parts(live))
	})
}

func TestFaultsAddUp(t *testing.T) {
	n := sloped(2)
	n.Everyone = Profile{Delay: ms, Jitter: ms, Rate: 2e6, Loss: 0.5, Corrupt: 0.25}
	on := func(p Profile) Fault { return Fault{Pairs: [][2]int{{0, 1}}, Shape: p} }
	m := NewModel(n).With([]Fault{
		on(Profile{Delay: 10 * ms, Rate: 1e6, Loss: 0.5, Duplicate: 0.5, Reorder: 0.25}),
		on(Profile{Jitter: 2 * ms, Rate: 5e6, Duplicate: 0.5}),
	})
	assert.Equal(t, Profile{Delay: 13 * ms, Jitter: 3 * ms, Rate: 1e6, Loss: 0.75, Duplicate: 0.75, Reorder: 0.25, Corrupt: 0.25}, m.Link(0, 1).Profile)
	assert.Zero(t, m.Link(1, 1))
}

func TestANetworkThatLosesEverythingHasAPartForEachNode(t *testing.T) {
	assert.Equal(t, []int{0, -1, 1}, NewModel(Network{Nodes: 3, Everyone: Profile{Loss: 1}}).Parts([]bool{true, false, true}))
}

// BenchmarkModel uses 100,000 nodes, under a partition and 300 silenced nodes.
func BenchmarkModel(b *testing.B) {
	const nodes = 100_000
	all, live := make([]int, nodes), slices.Repeat([]bool{true}, nodes)
	for i := range all {
		all[i] = i
	}
	faults := []Fault{{Sides: [][]int{all[:nodes/2], all[nodes/2:]}, Cut: true}}
	for i := range 300 {
		faults = append(faults, Fault{From: all[300*i:][:1], To: all, Cut: true})
	}
	plain := NewModel(sloped(nodes))
	faulty := plain.With(faults)
	for name, m := range map[string]*Model{"plain": plain, "faulty": faulty} {
		b.Run("Send/"+name, func(b *testing.B) {
			s := NewShaper(m, 1)
			for i := 0; b.Loop(); i++ {
				s.Send(0, i*7919%nodes, i*104729%nodes, 100)
			}
		})
	}
	b.Run("With", func(b *testing.B) {
		for b.Loop() {
			plain.With(faults)
		}
	})
	b.Run("Parts", func(b *testing.B) {
		for b.Loop() {
			faulty.Parts(live)
		}
	})
}
