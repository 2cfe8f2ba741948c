package step

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/judge"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// tally starts lookups, judges each and sums them up.
type tally struct {
	Lookup
	stage  *stage.Stage
	from   []int
	load   string        // the name of the load, if they are one's
	within time.Duration // how long each may take
	ended  func(outcome string)

	before        control.Counters
	lookupsBefore int

	score
	passedOver, global, rare, nearest, nearestTwo int
	hops, attempts                                []float64
	routed, direct                                time.Duration
	owners                                        map[int]int // answers by node, for one key
}

func newTally(ctx context.Context, s *stage.Stage, st Lookup) (*tally, error) {
	before, _, err := s.Count(ctx)
	return &tally{Lookup: st, stage: s, before: before, lookupsBefore: s.Lookups, owners: map[int]int{}}, err
}

// gap paces the lookups. A secure one can take hundreds of signed messages.
func (t *tally) gap() time.Duration {
	secure := slices.ContainsFunc(t.stage.Roster.Options, func(o control.Options) bool { return string(o["routing"]) == `"secure"` })
	switch {
	case t.Every > 0:
		return time.Duration(t.Every)
	case secure || t.stage.Plan.Overlay.Space == control.XOR:
		return heavyGap / 2
	case t.stage.Plan.Simulated:
		return simulatedLightGap
	}
	return lightGap
}

// key draws a key whose true root, on the source's side, is honest.
func (t *tally) key(from int) (key control.ID, found bool) {
	const draws = 1000
	s := t.stage
	for range draws {
		switch {
		case t.Key != "":
			if key.UnmarshalText([]byte(t.Key)) != nil {
				key = control.Hash([]byte(t.Key))
			}
			key = s.Plan.Overlay.Space.Fit(key)
		case t.Keys == "nodes":
			key = s.Judge.Nodes[source(s, nil, from)].ID
		default:
			key = randomKey(s)
		}
		if root := s.Judge.Closest(key, 1, s.Judge.Part(from))[0]; !s.Judge.Nodes[root].Malicious {
			return key, true
		}
		if t.passedOver++; t.Key != "" {
			break
		}
	}
	return key, false
}

// verdict is whether a node was a rightful answer at the moment when it gave it.
type verdict struct {
	node          int
	local, global bool
	nearer        int // how many of the replicas are nearer to the source
}

func (t *tally) judge(from int, key control.ID, node int) verdict {
	j, k := t.stage.Judge, max(t.Replicas, 1)
	replicas := j.Closest(key, k, j.Part(from))
	v := verdict{node: node, local: slices.Contains(replicas, node), global: slices.Contains(j.Closest(key, k, judge.Anywhere), node)}
	if v.local && k > 1 {
		trip := func(to int) time.Duration { return j.Link(from, to).Delay + j.Link(to, from).Delay }
		for _, replica := range replicas {
			if trip(replica) < trip(node) {
				v.nearer++
			}
		}
	}
	return v
}

func (t *tally) start(_ int, done func()) {
	s := t.stage
	from := source(s, t.from, -1)
	if from < 0 {
		done()
		return
	}
	key, found := t.key(from)
	if !found {
		done()
		return
	}
	op := begin(s, control.DoLookup, from, key)
	op.Load = t.load
	finish := func() {
		if t.ended != nil {
			t.ended(op.Outcome)
		}
		done()
	}
	var verdicts []verdict
	s.Lookups++
	s.Ask(from, control.Request{Do: control.DoLookup, Key: key, Replicas: t.Replicas, Attempts: max(t.Attempts, 1)}, &stage.Call{
		Within: t.within,
		Quit:   t.quit(s, &op, finish),
		Hear: func(e runtime.Event) bool {
			if e.Is == control.IsReached {
				verdicts = append(verdicts, t.judge(from, key, e.Node))
			}
			if e.Is != control.IsDone || e.Node != from {
				return false
			}
			op.Attempts, op.Detail = e.Attempts, e.Error
			t.attempts = append(t.attempts, float64(max(e.Attempts, 1)))
			if e.Error == "" && e.Answer != 0 && (t.within == 0 || e.Took <= t.within) {
				t.accept(&op, e, key, verdicts)
			}
			t.end(s, op, e.Took)
			finish()
			return true
		},
	})
}

// accept judges the answer that a source took.
func (t *tally) accept(op *record.Op, e runtime.Event, key control.ID, verdicts []verdict) {
	s := t.stage
	op.Outcome = record.Wrong
	answer := s.NodeAt(e.Answer)
	if answer < 0 {
		return
	}
	op.Answer = &s.Plan.Nodes[answer].Name
	var path []int
	for _, addr := range e.Path {
		if node := s.NodeAt(addr); node >= 0 {
			path, op.Path = append(path, node), append(op.Path, s.Name(node))
		}
	}
	if t.Key != "" {
		t.owners[answer]++
	}
	slices.Reverse(verdicts)
	var v verdict
	if i := slices.IndexFunc(verdicts, func(v verdict) bool { return v.node == answer }); i >= 0 {
		v = verdicts[i]
	} else { // it did not say when it answered
		v = t.judge(e.Node, key, answer)
	}
	t.global += one(v.global)
	if !v.local {
		return
	}
	op.Outcome = record.Success
	t.nearest, t.nearestTwo, t.rare = t.nearest+one(v.nearer == 0), t.nearestTwo+one(v.nearer <= 1), t.rare+one(e.Rare)
	if len(path) > 0 {
		t.hops = append(t.hops, float64(len(path)-1))
		t.direct += s.Judge.Link(e.Node, answer).Delay
		for i := range path[1:] {
			t.routed += s.Judge.Link(path[i], path[i+1]).Delay
		}
	}
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (t *tally) report(ctx context.Context, out *Outcome) error {
	s, successes := t.stage, t.outcomes[record.Success]
	t.score.report(out.Metrics)
	out.Metrics["excluded"] = float64(t.passedOver + t.outcomes[record.Excluded])
	out.Share("success_global", t.global, t.judged())
	out.Mean("attempts_mean", t.attempts)
	out.Mean("hops_mean", t.hops)
	out.Quantile("hops_p99", 0.99, t.hops)
	out.Quantile("hops_max", 1, t.hops)
	for hops := range 7 {
		first, _ := slices.BinarySearch(t.hops, float64(hops))
		next, _ := slices.BinarySearch(t.hops, float64(hops+1))
		out.Share("hops_"+strconv.Itoa(hops), next-first, len(t.hops))
	}
	out.Ratio("stretch", float64(t.routed), float64(t.direct))
	out.Share("rare_routes", t.rare, successes)
	if t.Replicas > 1 {
		out.Share("nearest", t.nearest, successes)
		out.Share("nearest_two", t.nearestTwo, successes)
	}
	if len(t.owners) > 0 {
		out.Metrics["owners"] = float64(len(t.owners))
	}
	owners := slices.SortedFunc(maps.Keys(t.owners), func(a, b int) int { return cmp.Or(t.owners[b]-t.owners[a], a-b) })
	for _, node := range owners[:min(len(owners), 8)] {
		out.notef("%s (%s) answered for %q %d times", s.Name(node), s.Plan.Nodes[node].Site, t.Key, t.owners[node])
	}
	after, known, err := s.Count(ctx)
	if known {
		out.Share("messages_mean", int(after.Lookup-t.before.Lookup), s.Lookups-t.lookupsBefore)
	}
	return err
}
