package step

import (
	"cmp"
	"context"
	"fmt"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/plan"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// Join adds new nodes to a group, and waits until they have joined.
type Join struct {
	Group string `json:"group,omitzero"` // may be left out in a lab of one group
	Count int    `json:"count,omitzero"` // 1 if zero
}

func (st Join) plan(r *roster.Roster) (action, error) {
	count := cmp.Or(st.Count, 1)
	group, err := groupNamed(r, st.Group)
	if err = cmp.Or(err, within("count", count, 1, plan.MaxSimulated)); err != nil {
		return nil, err
	}
	nodes, err := r.Recruit(group, count)
	r.Pick(nodes)
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		before, _, err := s.Count(ctx)
		if err != nil {
			return err
		}
		ms, stuck, err := s.TimeJoins(ctx, func() error {
			err := s.Start(ctx, nodes, runtime.Restart{})
			s.Boot(nodes)
			return err
		})
		if err != nil {
			return err
		}
		out.Quantile("join_p90_ms", 0.9, ms)
		if len(stuck) > 0 {
			out.Failure = fmt.Sprintf("%d nodes, such as %s, had not joined after %v", len(stuck), s.Name(stuck[0]), stage.Patience)
		}
		after, known, err := s.Count(ctx)
		if known {
			out.Share("join_messages_mean", int(after.Join-before.Join), len(ms))
		}
		return err
	}, err
}

func groupNamed(r *roster.Roster, name string) (int, error) {
	if name == "" && len(r.Plan.Groups) == 1 {
		return 0, nil
	}
	group, err := r.Plan.GroupNamed(name)
	if err != nil {
		return 0, &topologies.KeyError{Key: "group", Err: err}
	}
	return group, nil
}
