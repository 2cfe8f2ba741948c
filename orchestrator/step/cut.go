package step

import (
	"math"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Cut drops all packets between two sets of nodes, or between a share of all pairs.
type Cut struct {
	From   topologies.Selector `json:"from,omitzero"`
	To     topologies.Selector `json:"to,omitzero"` // every other node, if empty
	Pairs  topologies.Share    `json:"pairs,omitzero"`
	OneWay bool                `json:"one_way,omitzero"`
}

func (st Cut) plan(r *roster.Roster) (action, error) {
	fault := &netem.Fault{Cut: true, OneWay: st.OneWay}
	if (st.Pairs > 0) == (len(st.From)+len(st.To) > 0) {
		return nil, roster.Errorf("do", "a cut needs either from and to, or pairs")
	}
	if st.Pairs == 0 {
		return faulting(r, "cut", stage.Fault{Links: fault}), ends(r, fault, st.From, st.To)
	}
	nodes := r.Where(func(node int) bool { return r.Nodes[node].Present() })
	count := max(1, int(math.Round(float64(st.Pairs)*float64(stage.PairCount(len(nodes))))))
	if len(nodes) < 2 || count > MaxOperations {
		return nil, roster.Errorf("pairs", "a cut takes from 1 to %d pairs, and there are %d nodes", MaxOperations, len(nodes))
	}
	fault.Pairs = stage.Pairs(r.Rand, nodes, count)
	return faulting(r, "cut", stage.Fault{Links: fault}), nil
}

// ends selects a fault's two ends. One that is not given is every node, born or not.
func ends(r *roster.Roster, fault *netem.Fault, from, to topologies.Selector) error {
	var taken []int
	end := func(key string, selector topologies.Selector) (nodes []int, err error) {
		if len(selector) == 0 {
			return r.Where(func(int) bool { return true }), nil
		}
		taken, err = r.SelectBeside(taken, key, selector, r.Linked(selector))
		return taken, err
	}
	var err error
	if fault.From, err = end("from", from); err != nil {
		return err
	}
	if fault.To, err = end("to", to); err != nil {
		return err
	}
	if len(fault.From) == 1 && len(fault.To) == 1 && fault.From[0] == fault.To[0] && !r.Unsure {
		return roster.Errorf("to", "from and to are the same node, so there is no link between them")
	}
	return nil
}
