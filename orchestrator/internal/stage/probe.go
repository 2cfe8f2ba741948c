package stage

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// Probe pings across pairs, and returns how far each round trip that came back was from the model's.
func (s *Stage) Probe(ctx context.Context, step int, pairs [][2]int) (errorMs []float64, err error) {
	var trips []time.Duration
	err = s.While(ctx, func(ctx context.Context) (err error) {
		trips, err = s.Runtime.Probe(ctx, pairs)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, pair := range pairs {
		modelled := s.Judge.Link(pair[0], pair[1]).Delay + s.Judge.Link(pair[1], pair[0]).Delay
		line := record.Link{Step: step, From: pair[0], To: pair[1], ModelMs: sample.Ms(modelled)}
		if trips[i] != runtime.Unreachable {
			line.MeasuredMs = new(sample.Ms(trips[i]))
			errorMs = append(errorMs, math.Abs(*line.MeasuredMs-line.ModelMs))
		}
		s.Record.Links.Add(line)
	}
	return errorMs, nil
}

// PairCount is the number of pairs among n nodes.
func PairCount(n int) int { return n * (n - 1) / 2 }

// Pairs draws distinct pairs of the nodes, in random order and direction; all of them if count is
// as many as there are, or more.
func Pairs(r *rand.Rand, nodes []int, count int) [][2]int {
	total := PairCount(len(nodes))
	pairs := make([][2]int, min(count, total))
	moved := map[int]int{} // a Fisher-Yates shuffle of the pairs' numbers, storing only what it moves
	at := func(i int) int {
		if number, ok := moved[i]; ok {
			return number
		}
		return i
	}
	for i := range pairs {
		j := i + r.IntN(total-i)
		number := at(j)
		moved[j] = at(i)
		a := int((1 + math.Sqrt(1+8*float64(number))) / 2)
		pairs[i] = [2]int{nodes[a], nodes[number-PairCount(a)]}
		if r.IntN(2) == 0 {
			pairs[i][0], pairs[i][1] = pairs[i][1], pairs[i][0]
		}
	}
	return pairs
}
