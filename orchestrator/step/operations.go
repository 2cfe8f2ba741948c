package step

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
)

// MaxOperations is the most operations or pairs in one step.
const MaxOperations = 5_000_000

// The time between a step's operations, which two cores bear without bending the links.
const (
	lightGap          = 5 * time.Millisecond  // a lookup: a few datagrams
	simulatedLightGap = 3 * time.Millisecond  // the same, with no core to wait for
	heavyGap          = 50 * time.Millisecond // a provide or a publish: a hundred or so
)

// operations are a step's requests, which overlap.
type operations struct {
	stage *stage.Stage
	left  int
}

// pace starts count operations, one every gap. Each calls done once when it has ended.
func pace(s *stage.Stage, count int, gap time.Duration, start func(i int, done func())) *operations {
	ops, began, i := &operations{s, count}, s.Now(), 0
	done := func() { ops.left-- }
	var next func()
	next = func() {
		start(i, done)
		if i++; i < count {
			s.At(began+time.Duration(i)*gap, next)
		}
	}
	if count > 0 {
		s.At(began, next)
	}
	return ops
}

func (o *operations) wait(ctx context.Context) error {
	return o.stage.Run(ctx, stage.Forever, func() bool { return o.left == 0 })
}

// operate plays count operations to their end, once the overlay has started. The simulator starts
// them all within ten seconds.
func operate(ctx context.Context, s *stage.Stage, count int, gap time.Duration, start func(i int, done func())) error {
	if err := s.Run(ctx, stage.Forever, s.Booted); err != nil {
		return err
	}
	if err := s.Run(ctx, s.Now()+stage.Patience, func() bool { return len(s.Trusted()) > 0 }); err != nil {
		return err
	}
	if s.Plan.Simulated {
		gap = min(gap, 10*time.Second/time.Duration(max(count, 1)))
	}
	return pace(s, count, gap, start).wait(ctx)
}

// source draws a live honest member from among some nodes, or from all if among is nil, and other
// than except unless there is no other. It gives -1 if there is none at all.
func source(s *stage.Stage, among []int, except int) int {
	nodes := s.Trusted()
	if among != nil {
		if node := among[s.Rand.IntN(len(among))]; node != except && s.Judge.Trusted(node) {
			return node
		}
		nodes = slices.DeleteFunc(slices.Clone(among), func(node int) bool { return !s.Judge.Trusted(node) })
	}
	for len(nodes) > 0 {
		if node := nodes[s.Rand.IntN(len(nodes))]; node != except || len(nodes) == 1 {
			return node
		}
	}
	return -1
}

func randomKey(s *stage.Stage) control.ID {
	return s.Plan.Overlay.Space.Fit(control.ID{s.Rand.Uint64(), s.Rand.Uint64(), s.Rand.Uint64(), s.Rand.Uint64()})
}

// randomBytes gives so many words of random content.
func randomBytes(s *stage.Stage, words int) (data []byte) {
	for range words {
		data = binary.BigEndian.AppendUint64(data, s.Rand.Uint64())
	}
	return data
}

// begin makes the line of an operation that starts now. Until it is told otherwise, it is lost.
func begin(s *stage.Stage, verb control.Verb, source int, key control.ID) record.Op {
	return record.Op{Do: string(verb), Start: s.Now().Seconds(), Outcome: record.Lost, Source: s.Name(source), Key: key.String()}
}

// score counts outcomes and gathers the latencies of successes.
type score struct {
	outcomes  map[string]int
	latencyMs []float64
}

// end records an operation.
func (sc *score) end(s *stage.Stage, op record.Op, took time.Duration) {
	if sc.outcomes == nil {
		sc.outcomes = map[string]int{}
	}
	sc.outcomes[op.Outcome]++
	op.Step, op.End = s.Step, s.Now().Seconds()
	if took > 0 { // by the node's own clock, which the path to the lab does not delay
		op.End = op.Start + took.Seconds()
	}
	if op.Outcome == record.Success {
		sc.latencyMs = append(sc.latencyMs, (op.End-op.Start)*1000)
	}
	s.Record.Ops.Add(op)
}

// quit returns a call's Quit, for an operation that gets no answer.
func (sc *score) quit(s *stage.Stage, op *record.Op, done func()) func(bool) {
	return func(down bool) {
		if down {
			op.Outcome = record.Excluded
		}
		sc.end(s, *op, 0)
		done()
	}
}

func (sc *score) judged() int {
	return sc.outcomes[record.Success] + sc.outcomes[record.Wrong] + sc.outcomes[record.Lost] + sc.outcomes[record.Failed]
}

func (sc *score) report(m sample.Metrics) {
	for _, outcome := range []string{record.Success, record.Wrong, record.Lost} {
		m.Share(outcome, sc.outcomes[outcome], sc.judged())
	}
	m.Quantile("latency_p50_ms", 0.5, sc.latencyMs)
	m.Quantile("latency_p90_ms", 0.9, sc.latencyMs)
	m.Quantile("latency_p99_ms", 0.99, sc.latencyMs)
}
