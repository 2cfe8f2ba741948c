package step

import (
	"context"
	"slices"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Partition cuts every link between its sides. A node on no side keeps all its links.
type Partition struct {
	Sides []topologies.Selector `json:"sides,omitzero"`
	// OneWay drops only what a side sends to the sides after it.
	OneWay bool `json:"one_way,omitzero"`
}

func (st Partition) plan(r *roster.Roster) (action, error) {
	if len(st.Sides) < 2 {
		return nil, roster.Errorf("sides", "a partition needs two sides or more, such as [\"50%%\", \"rest\"]")
	}
	fault := &netem.Fault{Cut: true, OneWay: st.OneWay}
	side := make([]bool, len(r.Nodes))
	var taken []int
	for _, selector := range st.Sides {
		nodes, err := r.SelectBeside(taken, "sides", selector, r.Linked(selector))
		if err != nil {
			return nil, err
		}
		if slices.Contains(selector, "rest") { // so that a later joiner does not bridge the sides
			nodes = slices.Concat(nodes, r.Where(func(node int) bool { return r.Nodes[node].Life == roster.Unborn && !side[node] }))
		}
		for _, node := range nodes {
			if side[node] && !r.Unsure {
				return nil, roster.Errorf("sides", "%s is on two sides", r.Plan.Nodes[node].Name)
			}
			side[node] = true
		}
		taken, fault.Sides = append(taken, nodes...), append(fault.Sides, nodes)
	}
	return faulting(r, "partition", stage.Fault{Links: fault}), nil
}

// faulting is the action of every step that makes a network fault.
func faulting(r *roster.Roster, verb string, fault stage.Fault) action {
	if r.Name != "" {
		r.Faults[r.Name] = r.Index
	}
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		took, err := s.AddFault(ctx, verb, fault)
		out.Metrics["apply_ms"] = sample.Ms(took)
		return err
	}
}
