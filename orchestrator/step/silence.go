package step

import (
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Silence leaves nodes running with all their packets dropped, until a heal.
type Silence struct {
	Nodes topologies.Selector `json:"nodes,omitzero"`
}

func (st Silence) plan(r *roster.Roster) (action, error) {
	nodes, err := r.Select("nodes", st.Nodes, func(node int) bool { return r.Nodes[node].Up() && r.Nodes[node].Silenced == 0 })
	for _, node := range nodes {
		r.Nodes[node].Silenced = r.Index + 1
	}
	return faulting(r, "silence", stage.Fault{Silenced: nodes}), err
}
