package step

import (
	"context"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Freeze pauses nodes. Their clocks run on.
type Freeze struct {
	Nodes topologies.Selector `json:"nodes,omitzero"`
}

func (st Freeze) plan(r *roster.Roster) (action, error) {
	nodes, err := r.Select("nodes", st.Nodes, r.Is(roster.Running))
	r.Set(nodes, roster.Frozen)
	return func(ctx context.Context, s *stage.Stage, _ *Outcome) error { return s.Freeze(ctx, nodes) }, err
}

// Thaw lets frozen nodes go on.
type Thaw struct {
	Nodes topologies.Selector `json:"nodes,omitzero"` // all that are frozen, if empty
}

func (st Thaw) plan(r *roster.Roster) (action, error) {
	nodes, err := r.SelectOrAll("nodes", st.Nodes, r.Is(roster.Frozen))
	r.Set(nodes, roster.Running)
	return func(ctx context.Context, s *stage.Stage, _ *Outcome) error { return s.Thaw(ctx, nodes) }, err
}
