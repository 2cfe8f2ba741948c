package netem

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func shaped(p Profile, access ...Access) *Shaper {
	return NewShaper(NewModel(Network{Nodes: 3, Everyone: p, Access: access}), 1)
}

// arrivals sends 1,250-byte packets from node 0 to node 1, gap apart, and returns each copy's arrival.
func arrivals(s *Shaper, count int, gap time.Duration) (at []time.Duration) {
	for i := range count {
		f := s.Send(time.Duration(i)*gap, 0, 1, 1250)
		at = append(at, f.At[:f.Copies]...)
	}
	return at
}

func TestChancesComeTrue(t *testing.T) {
	s := shaped(Profile{Delay: ms, Loss: 0.1, Duplicate: 0.2, Corrupt: 0.3, Reorder: 0.4})
	var arrived, doubled, corrupt, reordered float64
	count := func(total *float64, happened bool) {
		if happened {
			*total++
		}
	}
	for range 100_000 {
		f := s.Send(0, 0, 1, 100)
		count(&arrived, f.Copies > 0)
		count(&doubled, f.Copies == 2)
		count(&corrupt, f.Corrupt)
		count(&reordered, f.Copies > 0 && f.At[0] == 0)
	}
	assert.InDeltaSlice(t, []float64{0.9, 0.2, 0.3, 0.4}, []float64{arrived / 100_000, doubled / arrived, corrupt / arrived, reordered / arrived}, 0.01)
}

func TestJitterIsUniformAboutTheDelay(t *testing.T) {
	at := arrivals(shaped(Profile{Delay: 50 * ms, Jitter: 20 * ms}), 10_001, time.Second)
	for i := range at {
		at[i] %= time.Second
	}
	slices.Sort(at)
	for i, want := range []time.Duration{30 * ms, 40 * ms, 50 * ms, 60 * ms, 70 * ms} {
		assert.InDelta(t, want, at[2500*i], float64(ms))
	}
	assert.GreaterOrEqual(t, slices.Min(arrivals(shaped(Profile{Jitter: ms}), 100, 0)), time.Duration(0), "nothing arrives before it is sent")
}

func TestJitterKeepsOrderUnlessReorderingIsAskedFor(t *testing.T) {
	assert.True(t, slices.IsSorted(arrivals(shaped(Profile{Delay: 50 * ms, Jitter: 20 * ms}), 1000, ms)))
	assert.False(t, slices.IsSorted(arrivals(shaped(Profile{Delay: 50 * ms, Jitter: 20 * ms, Reorder: 1e-9}), 1000, ms)))
}

func TestARateSpacesPacketsAndBoundsItsQueue(t *testing.T) {
	for name, s := range map[string]*Shaper{
		"link":     shaped(Profile{Delay: 5 * ms, Rate: 10e6}),
		"uplink":   shaped(Profile{Delay: 5 * ms}, Access{Uplink: 10e6}, Access{}, Access{}),
		"downlink": shaped(Profile{Delay: 5 * ms}, Access{}, Access{Downlink: 10e6}, Access{}),
	} {
		assert.True(t, s.Sized(), name)
		assert.False(t, s.OnlyDelays(0, 1), name)
		at := arrivals(s, 1000, 0)
		assert.Len(t, at, 100, name)
		for i := range at {
			require.InDelta(t, time.Duration(i+6)*ms, at[i], 1000, name)
		}
		assert.Equal(t, name == "uplink", s.Send(0, 0, 2, 1250).Copies == 0, name)
		assert.Equal(t, name == "downlink", s.Send(0, 2, 1, 1250).Copies == 0, name)
		assert.Equal(t, Fate{Copies: 1}, s.Send(0, 0, 0, 1250), name)
	}
	assert.False(t, shaped(Profile{Loss: 0.1}).Sized())
}

func TestAFarSenderDoesNotHoldADownlinkAgainstANearOne(t *testing.T) {
	s := NewShaper(NewModel(Network{
		Nodes: 3, Access: []Access{{}, {Downlink: 10e6}, {}},
		Delay: func(from, _ int) time.Duration { return time.Duration(from) * 100 * ms },
	}), 1)
	s.Send(0, 2, 1, 1250)
	assert.InDelta(t, 11*ms, s.Send(10*ms, 0, 1, 1250).At[0], 1000)
}

func TestAMulticastTakesTheUplinkOnceAndStopsAtItsTTL(t *testing.T) {
	n := sloped(6)
	n.Access = append([]Access{{Uplink: 10e6}}, make([]Access, 5)...)
	s := NewShaper(NewModel(n).With([]Fault{{Pairs: [][2]int{{0, 2}}, Cut: true}}), 1)
	got := map[int]time.Duration{}
	s.Multicast(0, 0, 4, 1250, func(to int, f Fate) { got[to] = f.At[0].Round(ms) })
	assert.Equal(t, map[int]time.Duration{1: 3 * ms, 3: 7 * ms, 4: 9 * ms}, got)
}

func TestOneSeedGivesOneRun(t *testing.T) {
	m := NewModel(Network{Nodes: 2, Everyone: Profile{Delay: 5 * ms, Jitter: ms, Loss: 0.1}})
	run := func(seed uint64) []time.Duration { return arrivals(NewShaper(m, seed), 100, ms) }
	assert.Equal(t, run(1), run(1))
	assert.NotEqual(t, run(1), run(2))
}

func TestEmptyLinksAreForgottenAndBusyOnesAreNot(t *testing.T) {
	const nodes = 10_000
	s := NewShaper(NewModel(Network{Nodes: nodes, Everyone: Profile{Delay: 50 * ms, Jitter: 20 * ms}}), 1)
	var watched []Fate
	for i := range 10 * nodes {
		s.Send(time.Duration(i)*ms, i%nodes, i/nodes, 100)
		watched = append(watched, s.Send(time.Duration(i)*ms, 0, 11, 100))
	}
	assert.LessOrEqual(t, len(s.flights), minSweep)
	assert.True(t, slices.IsSortedFunc(watched, func(a, b Fate) int { return cmp.Compare(a.At[0], b.At[0]) }))
	assert.Zero(t, testing.AllocsPerRun(100, func() { s.Send(time.Hour, 0, 11, 100) }))
}
