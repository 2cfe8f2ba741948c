// Package netem holds the state of every link in a lab, and says what becomes of a packet.
// Nodes are numbered from 0.
package netem

import "time"

// Profile is how a directed link treats packets. The zero value is a perfect link.
type Profile struct {
	Delay     time.Duration `json:"delay,omitempty"`
	Jitter    time.Duration `json:"jitter,omitempty"`
	Rate      int64         `json:"rate,omitempty"` // bits a second; 0 for no limit
	Loss      float64       `json:"loss,omitempty"` // this and the rest are shares, from 0 to 1
	Duplicate float64       `json:"duplicate,omitempty"`
	Reorder   float64       `json:"reorder,omitempty"`
	Corrupt   float64       `json:"corrupt,omitempty"`
}

// Link is the state of one directed pair.
type Link struct {
	Profile
	Cut  bool
	Hops int // a multicast arrives if its TTL is at least this
}

// Access is a node's own line, shared by all its links, in bits a second; 0 for no limit.
type Access struct {
	Uplink   int64 `json:"uplink,omitempty"`
	Downlink int64 `json:"downlink,omitempty"`
}

// Network is a lab's links before any fault.
type Network struct {
	Nodes    int
	Delay    func(from, to int) time.Duration // one way
	Hops     func(from, to int) int
	Everyone Profile  // added to every link
	Access   []Access // one for each node, or nil
}

// Fault cuts or shapes some links. Faults add up. It covers the links from each of From to each of
// To, the links in Pairs, and the links from each of Sides to every later one; and, unless OneWay,
// the same links backwards. A node's link to itself is never touched.
type Fault struct {
	From   []int    `json:"from,omitempty"`
	To     []int    `json:"to,omitempty"`
	Pairs  [][2]int `json:"pairs,omitempty"`
	Sides  [][]int  `json:"sides,omitempty"`
	OneWay bool     `json:"one_way,omitempty"`
	Cut    bool     `json:"cut,omitempty"`
	Shape  Profile  `json:"shape,omitzero"`
}
