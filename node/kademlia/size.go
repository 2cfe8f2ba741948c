package kademlia

import (
	"math"

	"github.com/proofbox/proofbox/node/control"
)

// An estimate rests on this many walks.
const (
	minSamples = 5
	maxSamples = 150
)

// sample is what one walk says about the size N of the overlay. The i-th closest of the other
// N - 1 nodes lies at an expected distance of i / N from any key, so distance against rank is a
// line through the origin with slope 1 / N.
type sample struct {
	slope, weight float64
}

type estimator struct {
	samples  []sample
	estimate float64 // 0 for none
}

// distance is the XOR of two ids as a share of the id space.
func distance(a, b control.ID) float64 { return math.Ldexp(float64(a[0]^b[0]), -64) }

// sample appends what a finished survey found, if it ran to its end.
func (n *node) sample(samples []sample, w *walk) []sample {
	k := n.options.k
	var rank, moment, squares float64
	for _, c := range w.seen {
		if !c.asked && !n.options.weak(countUnreachable) {
			return samples
		}
		if c.answered || n.options.weak(countUnreachable) {
			rank++
			moment += rank * distance(c.id, w.key)
			squares += rank * rank
		}
		if int(rank) == k {
			// A bucket that is not full lies within the neighbourhood, which every walk there measures again.
			inBucket := min(k, len(n.table.bucket(commonBits(n.self.id, w.key))))
			return append(samples, sample{moment / squares, math.Ldexp(1, inBucket-k)})
		}
	}
	return append(samples, sample{1 / (rank + 1), 1}) // it met everyone
}

// add takes the samples of one refresh. Least squares is linear, so the fit to each rank's
// weighted mean distance has the weighted mean of the samples' slopes.
func (e *estimator) add(fresh []sample, outdated bool) {
	if outdated && len(fresh) >= minSamples {
		e.samples = nil
	}
	e.samples = append(e.samples, fresh...)
	e.samples = e.samples[max(0, len(e.samples)-maxSamples):]
	var slopes, weights float64
	for _, s := range e.samples {
		slopes += s.weight * s.slope
		weights += s.weight
	}
	if len(e.samples) >= minSamples && slopes > 0 {
		e.estimate = weights / slopes
	}
}

// networkSize is the number of nodes as this one believes it, or 0 if it cannot say yet.
func (n *node) networkSize() float64 {
	if n.options.assumeSize > 0 {
		return float64(n.options.assumeSize)
	}
	return n.size.estimate
}
