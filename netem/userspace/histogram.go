//go:build linux

package userspace

import (
	"math"
	"math/bits"
	"time"
)

// histogram counts durations in 16 buckets to each doubling, so a quantile is at most 7% too high.
type histogram struct {
	counts [64 * 16]uint64
	total  uint64
	max    time.Duration
}

func (h *histogram) add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-5, 0)
	h.counts[shift*16+int(d>>shift)]++
	h.total++
	h.max = max(h.max, d)
}

func (h *histogram) quantile(q float64) time.Duration {
	rank, seen := uint64(math.Ceil(q*float64(h.total))), uint64(0)
	for bucket, count := range h.counts {
		if seen += count; seen >= rank {
			shift := max(bucket/16-1, 0)
			return min(time.Duration(bucket-shift*16+1)<<shift-1, h.max)
		}
	}
	return h.max
}
