package step

import (
	"cmp"
	"context"
	"slices"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Lookup routes to keys from live honest nodes, and judges who answered.
type Lookup struct {
	Count    int                 `json:"count,omitzero"`    // 1 if zero
	Keys     string              `json:"keys,omitzero"`     // "random", the default, or "nodes" for live nodes' ids
	Key      string              `json:"key,omitzero"`      // one key for all: its leading hex digits, or else text to hash
	From     topologies.Selector `json:"from,omitzero"`     // any node, if empty
	Replicas int                 `json:"replicas,omitzero"` // any of this many closest nodes may answer
	Attempts int                 `json:"attempts,omitzero"` // 1 if zero
	Every    topologies.Duration `json:"every,omitzero"`    // the time between their starts
}

const maxAttempts = 64

var lookupMetrics = []string{
	"success", "wrong", "lost", "success_global", "excluded", "owners",
	"hops_mean", "hops_p99", "hops_max", "hops_0", "hops_1", "hops_2", "hops_3", "hops_4", "hops_5", "hops_6",
	"stretch", "rare_routes", "attempts_mean", "messages_mean",
	"latency_p50_ms", "latency_p90_ms", "latency_p99_ms", "nearest", "nearest_two",
}

func (st Lookup) plan(r *roster.Roster) (action, error) {
	count := cmp.Or(st.Count, 1)
	if err := cmp.Or(needOverlay(r, control.DoLookup), within("count", count, 1, MaxOperations), within("attempts", st.Attempts, 0, maxAttempts)); err != nil {
		return nil, err
	}
	if kinds := []string{"random", "nodes"}; st.Keys != "" && !slices.Contains(kinds, st.Keys) {
		return nil, &topologies.KeyError{Key: "keys", Err: topologies.Unknown("kind of keys", st.Keys, kinds)}
	}
	if st.Keys != "" && st.Key != "" {
		return nil, roster.Errorf("key", "give key or keys, not both")
	}
	from, err := sources(r, st.From)
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		tally, err := newTally(ctx, s, st)
		if err != nil {
			return err
		}
		tally.from = from
		if err := operate(ctx, s, count, tally.gap(), tally.start); err != nil {
			return err
		}
		return tally.report(ctx, out)
	}, cmp.Or(err, checkReplicas(r, st.Replicas))
}

// sources selects the nodes at which operations start; nil stands for any.
func sources(r *roster.Roster, from topologies.Selector) ([]int, error) {
	if len(from) == 0 {
		return nil, nil
	}
	return r.Select("from", from, r.Honest)
}

// checkReplicas refuses more replicas than some running node could know.
func checkReplicas(r *roster.Roster, replicas int) error {
	checked := map[int]bool{}
	for _, node := range r.Where(r.Honest) {
		if options := r.Nodes[node].Options; !checked[options] {
			checked[options] = true
			limits, err := r.Plan.CheckOptions(r.Options[options])
			if err == nil && (replicas < 0 || replicas > max(limits.Replicas, 1)) {
				err = roster.Errorf("replicas", "with their options, the nodes of %q can keep from 1 to %d replicas, not %d", r.Plan.Nodes[node].Group, limits.Replicas, replicas)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
