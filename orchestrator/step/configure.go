package step

import (
	"context"
	"errors"
	"maps"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/topologies"
)

// Configure changes some of the overlay's options. A restart keeps them.
type Configure struct {
	Nodes   topologies.Selector `json:"nodes,omitzero"` // if empty, all, and those that join later
	Options topologies.Table    `json:"options,omitzero"`
}

func (st Configure) plan(r *roster.Roster) (action, error) {
	if r.Plan.Overlay == nil || len(st.Options) == 0 {
		return nil, roster.Errorf("options", "this step needs options, and a group that runs an overlay")
	}
	nodes, err := r.SelectOrAll("nodes", st.Nodes, func(node int) bool {
		return r.Plan.Nodes[node].Overlay != "" && (len(st.Nodes) == 0 || r.Nodes[node].Present())
	})
	if err != nil {
		return nil, err
	}
	changed, labels := map[int]int{}, make([]string, len(r.Nodes))
	for _, node := range nodes {
		old := r.Nodes[node].Options
		if _, done := changed[old]; !done {
			options := control.Options{}
			maps.Copy(options, r.Options[old])
			maps.Copy(options, st.Options)
			if _, err := r.Plan.CheckOptions(options); err != nil {
				return nil, underOptions(err)
			}
			changed[old], r.Options = len(r.Options), append(r.Options, options)
		}
		r.Nodes[node].Options, labels[node] = changed[old], "chosen"
	}
	return func(ctx context.Context, s *stage.Stage, _ *Outcome) error {
		return tellEach(ctx, s, func(node int) string { return labels[node] }, func(string) control.Request {
			return control.Request{Do: control.DoConfigure, Options: st.Options}
		})
	}, fixedOptions(r, st.Options)
}

// fixedOptions refuses options that a running node cannot change.
func fixedOptions(r *roster.Roster, options topologies.Table) error {
	for _, key := range r.Plan.Overlay.Fixed {
		if _, set := options[key]; set {
			return roster.Errorf("options."+key, "%s cannot change while nodes run: set it in the group's options", key)
		}
	}
	return nil
}

func underOptions(err error) error {
	if key, ok := errors.AsType[*topologies.KeyError](err); ok {
		return &topologies.KeyError{Key: "options." + key.Key, Err: key.Err}
	}
	return &topologies.KeyError{Key: "options", Err: err}
}
