package step

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// Provide publishes provider records for random keys, each from a random node.
type Provide struct {
	Count    int                 `json:"count,omitzero"`    // 1 if zero
	Strategy string              `json:"strategy,omitzero"` // "optimistic", the default, or "classic"
	From     topologies.Selector `json:"from,omitzero"`
	Every    topologies.Duration `json:"every,omitzero"` // the time between their starts
}

func (st Provide) plan(r *roster.Roster) (action, error) {
	count, strategy := cmp.Or(st.Count, 1), cmp.Or(st.Strategy, "optimistic")
	if err := cmp.Or(needOverlay(r, control.DoProvide), within("count", count, 1, MaxOperations)); err != nil {
		return nil, err
	}
	if known := []string{"classic", "optimistic"}; !slices.Contains(known, strategy) {
		return nil, &topologies.KeyError{Key: "strategy", Err: topologies.Unknown("strategy", strategy, known)}
	}
	from, err := sources(r, st.From)
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		s.Memory.Records = nil
		var p provides
		err := operate(ctx, s, count, cmp.Or(time.Duration(st.Every), heavyGap), func(_ int, done func()) {
			p.start(s, source(s, from, -1), strategy, done)
		})
		p.report(out.Metrics)
		out.Quantile("finished_p50_ms", 0.5, p.finishedMs)
		out.Quantile("finished_p90_ms", 0.9, p.finishedMs)
		out.Mean("rpcs_mean", p.rpcs)
		out.Mean("replicas_mean", p.replicas)
		out.Quantile("replicas_min", 0, p.replicas)
		reportSizeError(s, out)
		return err
	}, err
}

type provides struct {
	score
	finishedMs, rpcs, replicas []float64
}

// start follows one provide until it has both returned and finished, and judges it then.
func (p *provides) start(s *stage.Stage, node int, strategy string, done func()) {
	if node < 0 {
		done()
		return
	}
	key := randomKey(s)
	op := begin(s, control.DoProvide, node, key)
	var returned, finished *runtime.Event
	conclude := func() {
		holders := s.Holders(key, node)
		if op.Detail = returned.Error; returned.Error == "" {
			op.Outcome = rightIf(holders > 0)
			s.Memory.Records = append(s.Memory.Records, stage.Object{Key: key, Source: node})
		}
		p.replicas = append(p.replicas, float64(holders))
		p.end(s, op, returned.Took)
		done()
	}
	s.Ask(node, control.Request{Do: control.DoProvide, Key: key, Strategy: strategy}, &stage.Call{
		Within: 3 * stage.Patience, // its puts may go on long after it has returned
		Quit: func(down bool) {
			if returned == nil || down {
				p.quit(s, &op, done)(down)
			} else {
				conclude()
			}
		},
		Hear: func(e runtime.Event) bool {
			switch e.Is {
			case control.IsDone:
				if returned = &e; e.Took > stage.Patience {
					e.Error = "no answer in " + stage.Patience.String()
				}
			case control.IsFinished:
				finished = &e
				p.finishedMs, p.rpcs = append(p.finishedMs, sample.Ms(e.Took)), append(p.rpcs, float64(e.RPCs))
			default:
			}
			if returned == nil || finished == nil {
				return false
			}
			conclude()
			return true
		},
	})
}

// reportSizeError compares each node's estimate with the number of live nodes on its side.
func reportSizeError(s *stage.Stage, out *Outcome) {
	sizes := map[int]float64{}
	for _, node := range s.Roster.Where(s.Judge.Member) {
		sizes[s.Judge.Part(node)]++
	}
	var errors []float64
	for _, node := range s.Trusted() {
		if estimate := s.Judge.Nodes[node].Size; estimate > 0 {
			errors = append(errors, math.Abs(estimate/sizes[s.Judge.Part(node)]-1))
		}
	}
	out.Quantile("size_error", 0.5, errors)
}

// Find looks up what the last provide stored, each record from a node other than its provider.
type Find struct {
	From topologies.Selector `json:"from,omitzero"`
}

func (st Find) plan(r *roster.Roster) (action, error) {
	if err := cmp.Or(needOverlay(r, control.DoFind), follows(r, "provide")); err != nil {
		return nil, err
	}
	from, err := sources(r, st.From)
	return func(ctx context.Context, s *stage.Stage, out *Outcome) error {
		var sc score
		records := s.Memory.Records
		reportHolders(s, out, records, true)
		reportSizeError(s, out)
		err := operate(ctx, s, len(records), heavyGap/2, func(i int, done func()) {
			provider := control.AddrOf(s.Plan.Nodes[records[i].Source].Addr)
			sc.ask(s, source(s, from, records[i].Source), control.Request{Do: control.DoFind, Key: records[i].Key}, done, func(e runtime.Event) string {
				if len(e.Providers) == 0 {
					return record.Lost
				}
				return rightIf(slices.Contains(e.Providers, provider))
			})
		})
		sc.report(out.Metrics)
		return err
	}, err
}
