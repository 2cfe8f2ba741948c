package plan

import "cmp"

// The least, the usual and the most CPU weight that Linux gives a container.
const leastWeight, usualWeight, switchWeight = 2, 1024, 262144

// heavyNodes is how many nodes have the usual weight. More share the weight of so many, an eighth of the switch's.
const heavyNodes = 32

// nodeWeight scales the CPU weight that a node asks for, which is 0 for the usual one.
//
// A switch that waits for a core bends every link, and its real-time thread is not enough: Go preempts the
// loop every 10 ms, and it takes an ordinary thread to resume it. So busy nodes must never outweigh the switch.
func (p *Plan) nodeWeight(asked int64) int64 {
	if len(p.Nodes) <= heavyNodes {
		return asked
	}
	return max(leastWeight, cmp.Or(asked, usualWeight)*heavyNodes/int64(len(p.Nodes)))
}
