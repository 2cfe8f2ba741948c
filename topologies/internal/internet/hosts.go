package internet

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// DataCentreAccess is the one-way delay between a host in a data centre and its provider's routers.
const DataCentreAccess = 250 * time.Microsecond

// accessLines are the kinds of last mile, by their share of hosts in parts of 100, and their one-way delay.
var accessLines = []struct {
	share       int
	least, most time.Duration
}{
	{55, 400 * time.Microsecond, 1500 * time.Microsecond}, // a server room or a campus
	{33, 1500 * time.Microsecond, 4 * time.Millisecond},   // fibre to the home
	{12, 4 * time.Millisecond, 9 * time.Millisecond},      // cable or DSL
}

// Hosts draws hosts where the Internet has them, evenly: any run of draws has nearly the true mix of cities,
// of providers within each region, and of lines within each provider there. Independent draws would let the
// figures of a small lab swing with the seed.
type Hosts struct {
	random *rand.Rand
	phases map[stratum]uint64
}

// stratum is a part of the hosts, within which one thing is drawn evenly.
type stratum struct {
	region   string
	provider int
}

const anyProvider = -1

// NewHosts starts at a random host.
func NewHosts(random *rand.Rand) *Hosts {
	return &Hosts{random: random, phases: map[stratum]uint64{}}
}

// Next returns a host's point, and the delay of its access line.
func (h *Hosts) Next() (Point, time.Duration) {
	w := weights()
	city := w.cities.at(h.advance(stratum{"", anyProvider}))
	region := Cities()[city].Region
	provider := w.providers.at(h.advance(stratum{region, anyProvider}))
	line := accessLines[w.lines.at(h.advance(stratum{region, provider}))]
	access := line.least + time.Duration(h.random.Int64N(int64(line.most-line.least)))
	return Point{City: city, Provider: provider}, access
}

// advance returns a fraction of 2^64. From a random start, it moves on by the golden ratio each time,
// which of all strides leaves the smallest gaps.
func (h *Hosts) advance(s stratum) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	phase, ok := h.phases[s]
	if !ok {
		phase = h.random.Uint64()
	}
	h.phases[s] = phase + goldenRatio
	return phase
}

// cumulative holds running totals of weights.
type cumulative []uint64

func accumulate(n int, weight func(i int) int) cumulative {
	totals, sum := make(cumulative, n), 0
	for i := range totals {
		sum += weight(i)
		totals[i] = uint64(sum)
	}
	return totals
}

// at returns the item that lies at a fraction of the whole weight.
func (c cumulative) at(fraction uint64) int {
	position, _ := bits.Mul64(fraction, c[len(c)-1])
	i, _ := slices.BinarySearch(c, position+1)
	return i
}

var weights = sync.OnceValue(func() (w struct{ cities, providers, lines cumulative }) {
	w.cities = accumulate(len(Cities()), func(i int) int { return Cities()[i].weight })
	w.providers = accumulate(len(providers), func(i int) int { return providers[i].share })
	w.lines = accumulate(len(accessLines), func(i int) int { return accessLines[i].share })
	return w
})
