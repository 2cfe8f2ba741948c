package step

import (
	"context"
	"maps"
	"slices"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Heal ends every partition, cut, shape and silence, or only that of one named step.
type Heal struct {
	Step string `json:"step,omitzero"`
}

func (st Heal) plan(r *roster.Roster) (action, error) {
	index, holds := r.Faults[st.Step]
	if st.Step != "" && !holds {
		return nil, &topologies.KeyError{Key: "step", Err: topologies.Unknown("unhealed fault", st.Step, slices.Sorted(maps.Keys(r.Faults)))}
	}
	match := func(step int) bool { return st.Step == "" || step == index }
	maps.DeleteFunc(r.Faults, func(_ string, step int) bool { return match(step) })
	for i := range r.Nodes {
		if match(r.Nodes[i].Silenced - 1) {
			r.Nodes[i].Silenced = 0
		}
	}
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		took, err := s.Heal(ctx, match)
		out.Metrics["apply_ms"] = sample.Ms(took)
		return err
	}, nil
}
