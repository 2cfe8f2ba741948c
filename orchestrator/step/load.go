package step

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/topologies"
)

// LoadMetrics are what each step reports of each load, after the load's name and a dot.
var LoadMetrics = []string{"count", "success", "wrong", "lost", "latency_p50_ms", "latency_p90_ms", "latency_p99_ms", "outage_ms"}

// Load is work that runs beside all the steps at a fixed pace, whatever becomes of it. An operation
// belongs to the step in which it ends.
type Load struct {
	topologies.Workload
	nodes   []int // nil for any overlay node
	lookups *tally
	score   *score

	since  time.Duration // the last success, or the start of the stretch
	outage time.Duration
}

// PlanLoad checks a load and chooses its nodes. A mistake is a *topologies.KeyError.
func PlanLoad(r *roster.Roster, w topologies.Workload) (l *Load, err error) {
	w.Every = cmp.Or(w.Every, topologies.Duration(100*time.Millisecond))
	w.Timeout = cmp.Or(w.Timeout, topologies.Duration(5*time.Second))
	l = &Load{Workload: w}
	switch {
	case time.Duration(w.Every) < time.Millisecond:
		err = roster.Errorf("every", "a load runs at most once a millisecond")
	case w.Do == "lookup" && len(w.Command) == 0:
		if err = cmp.Or(needOverlay(r, control.DoLookup), within("attempts", w.Attempts, 0, maxAttempts)); err == nil && len(w.Nodes) > 0 {
			l.nodes, err = r.Select("nodes", w.Nodes, r.Honest)
		}
	case w.Do != "":
		err = roster.Errorf("do", "a load has either a command or do = \"lookup\"")
	case r.Plan.Simulated:
		err = roster.Errorf("command", "a command needs containers: use --runtime docker")
	default:
		if l.nodes, err = r.Select("nodes", w.Nodes, r.Is(roster.Running)); err == nil {
			err = checkCommand(r, l.nodes[0], w.Command)
		}
	}
	return l, err
}

// Start sets the load going until ctx ends.
func (l *Load) Start(ctx context.Context, s *stage.Stage) {
	l.lookups = &tally{stage: s}
	l.Begin(s)
	began, seq := s.Now(), 0
	var next func()
	next = func() {
		if seq++; l.Do != "" {
			l.lookups.start(seq, func() {})
		} else {
			l.run(ctx, s, seq)
		}
		s.At(began+time.Duration(seq)*time.Duration(l.Every), next)
	}
	s.At(began, next)
}

// run starts the command in the next of the load's nodes that is running. With none, it has failed.
func (l *Load) run(ctx context.Context, s *stage.Stage, seq int) {
	end := func(op record.Op) {
		op.Load = l.Name
		l.score.end(s, op, 0)
		l.note(s, op.Outcome)
	}
	up := slices.DeleteFunc(slices.Clone(l.nodes), func(node int) bool { return s.Memory.Nodes[node].Life != roster.Running })
	if len(up) == 0 {
		end(record.Op{Do: "exec", Start: s.Now().Seconds(), Outcome: record.Failed, Source: s.Name(l.nodes[0]), Detail: "its node is down"})
		return
	}
	command(ctx, s, up[seq%len(up)], seq, l.Command, time.Duration(l.Timeout), end)
}

func (l *Load) note(s *stage.Stage, outcome string) {
	if outcome == record.Success {
		l.outage, l.since = max(l.outage, s.Now()-l.since), s.Now()
	}
}

// Begin starts a step's stretch of the load.
func (l *Load) Begin(s *stage.Stage) {
	if l.lookups == nil {
		return
	}
	*l.lookups = tally{
		Lookup: Lookup{Attempts: l.Attempts}, stage: s, from: l.nodes, load: l.Name, within: time.Duration(l.Timeout),
		ended: func(outcome string) { l.note(s, outcome) },
	}
	l.score, l.since, l.outage = &l.lookups.score, s.Now(), 0
}

// Report adds the stretch's metrics to a step's.
func (l *Load) Report(s *stage.Stage, into sample.Metrics) {
	if l.lookups == nil {
		return
	}
	m := sample.Metrics{"count": float64(l.score.judged()), "outage_ms": sample.Ms(max(l.outage, s.Now()-l.since))}
	l.score.report(m)
	for name, value := range m {
		into[l.Name+"."+name] = value
	}
}
