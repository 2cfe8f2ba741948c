package report

import (
	"cmp"
	"slices"

	"github.com/proofbox/proofbox/orchestrator/record"
)

const (
	// longestRoute is the hop count at which longer routes are counted too.
	longestRoute = 20
	// mostOwners bounds the owners of one key that are drawn.
	mostOwners = 8
)

// batch sums up the operations that one step, or one load during one step, has made.
type batch struct {
	step     int
	do, load string

	outcomes  []outcome
	latencyMs []float64 // of successes
	hops      [longestRoute + 1]int

	key     string      // if all have the same
	owners  []record.Op // for that key, the longest route to each node that answered
	samples []record.Op // the first successes with a route
	misses  []record.Op // the first that did not succeed
	slowest record.Op
	longest record.Op
}

type outcome struct {
	start float64
	ok    bool
}

func (r *run) readOps() error {
	type name struct {
		step int
		load string
	}
	batches := map[name]*batch{}
	return r.Ops(func(op record.Op) {
		if op.Outcome == record.Excluded {
			return
		}
		b := batches[name{op.Step, op.Load}]
		if b == nil {
			b = &batch{step: op.Step, do: op.Do, load: op.Load, key: op.Key}
			batches[name{op.Step, op.Load}], r.batches = b, append(r.batches, b)
		}
		b.add(op)
		r.saw(op.Start, op.End)
	})
}

func (b *batch) add(op record.Op) {
	const kept = 4
	b.outcomes = append(b.outcomes, outcome{op.Start, op.Outcome == record.Success})
	if op.Key != b.key {
		b.key, b.owners = "", nil
	} else if op.Answer != nil && b.key != "" {
		i := slices.IndexFunc(b.owners, func(o record.Op) bool { return *o.Answer == *op.Answer })
		if i < 0 && len(b.owners) < mostOwners {
			b.owners = append(b.owners, op)
		} else if i >= 0 && len(op.Path) > len(b.owners[i].Path) {
			b.owners[i] = op
		}
	}
	if op.Outcome != record.Success {
		if len(b.misses) < kept {
			b.misses = append(b.misses, op)
		}
		return
	}
	b.latencyMs = append(b.latencyMs, tookMs(op))
	if len(op.Path) == 0 {
		return
	}
	b.hops[min(len(op.Path)-1, longestRoute)]++
	if len(b.samples) < kept && len(op.Path) > 2 {
		b.samples = append(b.samples, op)
	}
	if tookMs(op) > tookMs(b.slowest) {
		b.slowest = op
	}
	if len(op.Path) > len(b.longest.Path) {
		b.longest = op
	}
}

func tookMs(op record.Op) float64 { return (op.End - op.Start) * 1000 }

// name tells a load's operations from the steps' own.
func (b *batch) name() string { return cmp.Or(b.load, b.do) }

// stretch is the operations that began in some time.
type stretch struct {
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	Count     int     `json:"count"`
	Succeeded int     `json:"succeeded"`
}

// stretches cuts the batch into at most so many, of as many operations each.
func (b *batch) stretches(most int) (all []stretch) {
	least := 10 // a step's operations are alike, but a load's tell when something changed
	if b.load != "" {
		least = 1
	}
	slices.SortFunc(b.outcomes, func(a, b outcome) int { return cmp.Compare(a.start, b.start) })
	parts := max(1, min(most, len(b.outcomes)/least))
	for i := range parts {
		first, next := i*len(b.outcomes)/parts, (i+1)*len(b.outcomes)/parts
		s := stretch{From: milli(b.outcomes[first].start), To: milli(b.outcomes[min(next, len(b.outcomes)-1)].start), Count: next - first}
		for _, o := range b.outcomes[first:next] {
			if o.ok {
				s.Succeeded++
			}
		}
		all = append(all, s)
	}
	return all
}

// detail is how many stretches each of a run's batches is cut into.
func (r *run) detail() int { return min(40, 1+600/max(len(r.batches), 1)) }
