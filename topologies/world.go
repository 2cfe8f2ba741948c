package topologies

import (
	"math"
	"time"
)

// Place is where a node is.
type Place struct {
	Site    string  `json:"site,omitzero"`
	Region  string  `json:"region,omitzero"`
	Lat     float64 `json:"lat,omitzero"`
	Lon     float64 `json:"lon,omitzero"`
	Located bool    `json:"located,omitzero"` // Lat and Lon are known
	X       float64 `json:"x,omitzero"`       // on the plane, from 0 to 1000
	Y       float64 `json:"y,omitzero"`
}

// World is a lab's nodes in their places, and the delays between them. It is safe for concurrent use.
type World struct {
	Places   []Place
	Filled   int // pairs of sites that a file left unmeasured, and that were estimated
	Warnings []string

	ends []end
	// Between points the delay comes from a table, or from the distance on the plane, or is the same for all.
	table  []int32 // one-way microseconds, row by row
	points int
	plane  bool
	same   time.Duration
}

// end is all that Delay needs of a node, in 16 bytes so that large labs stay in the cache.
type end struct {
	spot   int32 // nodes placed beside each other share one
	access int32 // microseconds between the node and its point
	x, y   int32 // a point of the table in x; or on the plane, in nanoseconds of delay
}

// besideDelay is the one-way delay between nodes at one spot: that of a switched LAN.
const besideDelay = 50 * time.Microsecond

// Delay is the one-way delay from one node to another.
func (w *World) Delay(from, to int) time.Duration {
	a, b := &w.ends[from], &w.ends[to]
	switch {
	case from == to:
		return 0
	case a.spot == b.spot:
		return besideDelay
	case w.table != nil:
		return time.Duration(a.access+w.table[int(a.x)*w.points+int(b.x)]+b.access) * time.Microsecond
	case w.plane:
		dx, dy := int64(a.x-b.x), int64(a.y-b.y)
		return time.Duration(math.Sqrt(float64(dx*dx + dy*dy)))
	}
	return w.same
}

// Hops is the number of routers' hops between two nodes, from 1 to 32, and the same both ways. A multicast
// arrives if its TTL is at least this. It grows with the square root of the round trip, since long paths
// have long hops: 2 at 1 ms, 5 at 10 ms, 15 at 100 ms, and 32 from 430 ms.
func (w *World) Hops(from, to int) int {
	ms := float64(w.rtt(from, to)) / float64(time.Millisecond)
	return min(max(int(math.Ceil(1.5*math.Sqrt(ms))), 1), 32)
}

func (w *World) rtt(a, b int) time.Duration { return w.Delay(a, b) + w.Delay(b, a) }
