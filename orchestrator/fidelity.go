package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

const (
	// defaultTolerance is how late one packet in a hundred may be; the median may be a tenth of it.
	defaultTolerance = 20 * time.Millisecond
	// Percentiles of fewer packets than these say more about one stall than about the links.
	packetsForMedian, packetsForTail = 100, 1000
	// tolerableDrops is the share of packets that the testbed itself may lose.
	tolerableDrops = 0.001
	checkedPairs   = 200
)

func (l *Lab) tolerance() time.Duration {
	return cmp.Or(time.Duration(l.plan.File.Tolerance), defaultTolerance)
}

// checkLinks probes a sample of a container lab's links, before anything runs over them. A sample
// that looks bent is taken again, since containers that have just started are still busy.
func (l *Lab) checkLinks(ctx context.Context) (err error) {
	const tries = 3
	r := l.script.roster
	nodes := r.Where(func(node int) bool {
		program := l.plan.Nodes[node].Program
		return r.Nodes[node].Life == roster.Running && (program == nil || !program.Once)
	})
	if l.stage.Containers == nil || len(nodes) < 2 {
		return nil
	}
	pairs := stage.Pairs(l.plan.Rand("check", 0), nodes, checkedPairs)
	for range tries {
		errorMs, failed := l.stage.Probe(ctx, -1, pairs)
		if failed != nil {
			return failed
		}
		m := sample.Metrics{}
		m.Quantile("p50", 0.5, errorMs)
		m.Quantile("max", 1, errorMs)
		l.result.LinkCheck = &record.LinkCheck{Pairs: len(pairs), Answered: len(errorMs), ErrorP50Ms: m["p50"], ErrorMaxMs: m["max"]}
		if err = l.judgeLinks(l.result.LinkCheck); err == nil {
			_, err = l.stage.Containers.Health(ctx) // the first step answers for its own packets only
			break
		}
	}
	return err
}

func (l *Lab) judgeLinks(check *record.LinkCheck) error {
	const pingBits = 8 * 128
	network := l.plan.Network()
	every := network.Everyone
	allowed := l.tolerance()/10 + 4*every.Jitter
	slowest := every.Rate
	for _, access := range network.Access {
		for _, rate := range []int64{access.Uplink, access.Downlink} {
			if rate > 0 && (slowest == 0 || rate < slowest) {
				slowest = rate
			}
		}
	}
	if slowest > 0 { // pings take time on a slow line, and wait for one another
		allowed += time.Duration(int64(4+check.Pairs) * pingBits * int64(time.Second) / slowest)
	}
	switch {
	case check.Answered < check.Pairs && every.Loss == 0 && every.Corrupt == 0 && slowest == 0:
		return fmt.Errorf("%w: %d of %d links that lose nothing gave no answer to a ping", ErrStarved, check.Pairs-check.Answered, check.Pairs)
	case check.ErrorP50Ms > sample.Ms(allowed) && every.Reorder == 0:
		return fmt.Errorf("%w: the median round trip was %.1f ms off the model's, and %v is allowed. %s", ErrStarved, check.ErrorP50Ms, allowed, starvedAdvice)
	}
	return nil
}

const starvedAdvice = "Free the machine, use fewer nodes, or raise the file's tolerance"

// checkHealth judges the testbed's own error during a step.
func (l *Lab) checkHealth(h *runtime.Health) error {
	var bent string
	switch limit := l.tolerance(); {
	case h == nil:
		return nil
	case h.Packets >= packetsForMedian && h.LateP50 > limit/10:
		bent = fmt.Sprintf("half of the packets were %v late or more, and %v is allowed", h.LateP50, limit/10)
	case h.Packets >= packetsForTail && h.LateP99 > limit:
		bent = fmt.Sprintf("one packet in a hundred was %v late or more, and %v is allowed", h.LateP99, limit)
	case float64(h.Dropped) > tolerableDrops*float64(h.Packets):
		bent = fmt.Sprintf("the testbed itself lost %d of %d packets", h.Dropped, h.Packets)
	default:
		return nil
	}
	return fmt.Errorf("%w: %s (CPU pressure %.0f%%). %s", ErrStarved, bent, 100*h.Pressure, starvedAdvice)
}

// doubtLatencies warns when a step's latencies are partly the machine's. That fails no run, as the links
// were true and a busy node is a fact of the lab.
func (l *Lab) doubtLatencies(played *record.Step) []string {
	if wait := played.Health.NodeWait; wait > l.tolerance()/10 {
		for name := range played.Metrics {
			if strings.Contains(name, "latency_") {
				return []string{fmt.Sprintf("these latencies are inflated: nodes waited %.1f ms for a core each time they had work", sample.Ms(wait))}
			}
		}
	}
	return nil
}

// checkLastStretch judges the testbed's error since the last step, when a test's own clients may
// have been at work.
func (l *Lab) checkLastStretch() error {
	if l.stage.Containers == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(l.life, 30*time.Second)
	defer cancel()
	health, err := l.stage.Containers.Health(ctx)
	return cmp.Or(err, l.checkHealth(&health))
}
