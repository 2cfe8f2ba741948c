package step

import (
	"context"
	"slices"
	"strings"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// Kill ends nodes' processes. Peers see only silence, unless Reset is set.
type Kill struct {
	Nodes  topologies.Selector `json:"nodes,omitzero"`
	Signal string              `json:"signal,omitzero"` // such as TERM; KILL if empty
	Reset  bool                `json:"reset,omitzero"`
}

var signals = []string{"KILL", "TERM", "INT", "QUIT", "HUP", "ABRT", "USR1", "USR2"}

func (st Kill) plan(r *roster.Roster) (action, error) {
	how := runtime.Kill{Signal: strings.TrimPrefix(strings.ToUpper(st.Signal), "SIG"), Reset: st.Reset}
	if how.Signal != "" && !slices.Contains(signals, how.Signal) {
		return nil, &topologies.KeyError{Key: "signal", Err: topologies.Unknown("signal", how.Signal, signals)}
	}
	nodes, err := r.Select("nodes", st.Nodes, func(node int) bool { return r.Nodes[node].Up() })
	r.Set(nodes, roster.Killed)
	return func(ctx context.Context, s *stage.Stage, _ *Outcome) error { return s.Kill(ctx, nodes, how) }, err
}
