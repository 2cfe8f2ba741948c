package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/topologies"
)

// Exec runs a command in nodes, with no shell. With no expectation it must succeed everywhere.
type Exec struct {
	Nodes   topologies.Selector `json:"nodes,omitzero"`
	Command []string            `json:"command,omitzero"`
	// Within retries the command until it succeeds: in every node, or with Pick in any.
	Within topologies.Duration `json:"within,omitzero"`
	// Timeout ends one try; a minute if zero.
	Timeout topologies.Duration `json:"timeout,omitzero"`
	// Pick makes the nodes where it succeeded this step's picks, for step:NAME.
	Pick bool `json:"pick,omitzero"`
}

const (
	execWorkers = 16
	retryGap    = 100 * time.Millisecond
)

func (st Exec) plan(r *roster.Roster) (action, error) {
	if r.Plan.Simulated {
		return nil, roster.Errorf("do", "exec needs containers: use --runtime docker")
	}
	nodes, err := r.Select("nodes", st.Nodes, func(node int) bool { return r.Nodes[node].Life == roster.Running && !r.Plan.Group(node).Once })
	if err != nil {
		return nil, err
	}
	if err := checkCommand(r, nodes[0], st.Command); err != nil {
		return nil, err
	}
	if st.Pick && r.Rehearsal {
		r.Picks, r.Unsure = nil, true
		r.Pick(nodes[:1])
	}
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		results, err := st.try(ctx, s, nodes)
		if err != nil {
			return err
		}
		var succeeded []int
		var failures []string
		for _, node := range nodes {
			if op := results[node]; op.Outcome == record.Success {
				succeeded = append(succeeded, node)
			} else {
				failures = append(failures, op.Source+": "+op.Detail)
			}
		}
		out.Share("success", len(succeeded), len(nodes))
		why := strings.Join(failures[:min(len(failures), 5)], "\n")
		if st.Pick {
			r.Picks = nil
			if r.Pick(succeeded); len(succeeded) == 0 {
				out.Doubt = "the command succeeded nowhere, so nothing was picked:\n" + why
			}
		} else if len(failures) > 0 {
			out.Doubt = fmt.Sprintf("the command failed in %d of %d nodes:\n%s", len(failures), len(nodes), why)
		}
		if len(nodes) == 1 && len(succeeded) == 1 && results[nodes[0]].Detail != "" {
			out.notef("%s", results[nodes[0]].Detail)
		}
		return nil
	}, nil
}

// try runs the command in rounds, and returns the last try of each node.
func (st Exec) try(ctx context.Context, s *stage.Stage, nodes []int) (map[int]record.Op, error) {
	results, deadline := map[int]record.Op{}, s.Now()+time.Duration(st.Within)
	timeout := cmp.Or(time.Duration(st.Timeout), time.Duration(st.Within), stage.Patience)
	for left := slices.Clone(nodes); ; {
		queue, running := left, 0
		err := s.Run(ctx, stage.Forever, func() bool {
			for ; len(queue) > 0 && running < execWorkers; queue = queue[1:] {
				node := queue[0]
				running++
				command(ctx, s, node, 0, st.Command, timeout, func(op record.Op) {
					running--
					results[node] = op
					new(score).end(s, op, 0)
				})
			}
			return running == 0
		})
		if err != nil {
			return nil, err
		}
		left = slices.DeleteFunc(left, func(node int) bool { return results[node].Outcome == record.Success })
		if len(left) == 0 || st.Pick && len(left) < len(nodes) || s.Now()+retryGap >= deadline {
			return results, nil
		}
		if err := s.Run(ctx, s.Now()+retryGap, nil); err != nil {
			return nil, err
		}
	}
}
