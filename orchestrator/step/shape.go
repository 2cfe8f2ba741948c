package step

import (
	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/plan"
	"github.com/proofbox/proofbox/topologies"
)

// Shape makes the links between two sets of nodes worse. An empty From or To is every node.
type Shape struct {
	From      topologies.Selector `json:"from,omitzero"`
	To        topologies.Selector `json:"to,omitzero"`
	OneWay    bool                `json:"one_way,omitzero"`
	Delay     topologies.Duration `json:"delay,omitzero"` // added, one way
	Jitter    topologies.Duration `json:"jitter,omitzero"`
	Rate      topologies.Rate     `json:"rate,omitzero"`
	Loss      topologies.Share    `json:"loss,omitzero"`
	Duplicate topologies.Share    `json:"duplicate,omitzero"`
	Reorder   topologies.Share    `json:"reorder,omitzero"`
	Corrupt   topologies.Share    `json:"corrupt,omitzero"`
}

func (st Shape) plan(r *roster.Roster) (action, error) {
	fault := &netem.Fault{OneWay: st.OneWay, Shape: plan.Profile(st.Delay, st.Jitter, st.Rate, st.Loss, st.Duplicate, st.Reorder, st.Corrupt)}
	if fault.Shape == (netem.Profile{}) {
		return nil, roster.Errorf("do", "a shape needs a delay, jitter, loss, rate, duplicate, reorder or corrupt above zero; heal ends an earlier one")
	}
	return faulting(r, "shape", stage.Fault{Links: fault}), ends(r, fault, st.From, st.To)
}
