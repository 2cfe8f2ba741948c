package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/topologies"
)

// Play plays and judges one step. A failed expectation is no error: see Step.OK. After a
// *topologies.Error nothing has happened; after any other error the lab can only be closed.
func (l *Lab) Play(ctx context.Context, written topologies.Step) (record.Step, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return record.Step{}, errors.New("the lab is closed")
	}
	index := l.script.count
	if hook := l.cfg.Hooks.Step; hook != nil {
		if err := hook(ctx, index, written); err != nil {
			return record.Step{}, err
		}
	}
	if err := l.attend(); err != nil {
		return record.Step{}, err
	}
	defer l.idle()
	before := l.script.roster.Clone()
	c, err := l.script.next(written)
	if err != nil {
		*l.script.roster = before
		if index < len(l.plan.File.Steps) { // it passed the rehearsal, so a pick at run time has let it down
			l.stopped = fmt.Errorf("%w: %s", errNoPick, err.Error())
			return record.Step{}, l.stopped
		}
		return record.Step{}, err
	}
	if index >= len(l.plan.File.Steps) {
		l.stopped = l.folder.addStep(written)
	}
	played, err := l.perform(ctx, index, written, c)
	l.result.Steps = append(l.result.Steps, played)
	l.stopped = cmp.Or(err, l.stopped)
	l.stopped = cmp.Or(l.stopped, l.save(ctx))
	if hook := l.cfg.Hooks.Played; hook != nil {
		hook(index, played)
	}
	return played, l.stopped
}

func (l *Lab) perform(ctx context.Context, index int, written topologies.Step, c *cue) (record.Step, error) {
	s := l.stage
	s.Step, s.Rand = index, l.plan.Rand("play", index)
	l.latest.Store(int64(index))
	s.Log(record.Event{Is: record.EventStep, Text: written.Do})
	if !c.Early {
		l.wake()
	}
	out := &step.Outcome{Metrics: sample.Metrics{}, Began: s.Now()}
	err := c.play(ctx, s, out)
	ended := s.Now()
	defer func() { s.Lag = s.Now() - ended }()
	out.Metrics["seconds"] = (ended - out.Began).Seconds()
	played := record.Step{
		Name: written.Name, Do: written.Do, Metrics: out.Metrics, Picked: l.picked(), Notes: out.Notes,
		Start: out.Began.Seconds(), End: ended.Seconds(), Failure: out.Failure,
	}
	if err == nil {
		err = l.measure(ctx, &played)
	}
	if err != nil {
		played.Failure = err.Error()
		return played, err
	}
	if len(c.expect) == 0 {
		played.Failure = cmp.Or(played.Failure, out.Doubt)
	}
	played.OK = played.Failure == ""
	known := l.metricsSoFar(played.Metrics)
	for _, e := range c.expect {
		ok, found := e.Judge(known)
		played.Expect, played.OK = append(played.Expect, record.Expectation{Text: e.Text, OK: ok, Found: found}), played.OK && ok
	}
	if out.Fatal {
		err = ErrUnsettled
	}
	if starved := l.checkHealth(played.Health); starved != nil {
		played.OK, err = false, starved
	}
	return played, err
}

// measure adds what every step reports.
func (l *Lab) measure(ctx context.Context, played *record.Step) error {
	s := l.stage
	for _, load := range l.script.loads {
		load.Report(s, played.Metrics)
		load.Begin(s)
	}
	s.Rings(sample.Metrics{})
	total, known, err := s.Count(ctx)
	if known {
		played.Metrics["messages_total"] = float64(total.Messages)
		played.Metrics["repair_rpcs_total"] = float64(total.Repair)
		played.Metrics["join_messages_total"] = float64(total.Join)
	}
	if err != nil || s.Containers == nil {
		return err
	}
	health, err := s.Containers.Health(ctx)
	played.Health = &health
	played.Notes = append(played.Notes, l.doubtLatencies(played)...)
	return err
}

func (l *Lab) picked() [][]string {
	picked := [][]string{}
	for _, nodes := range l.script.roster.Picks {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			names[i] = l.plan.Nodes[node].Name
		}
		picked = append(picked, names)
	}
	return picked
}

// metricsSoFar are a step's own metrics, and the earlier named steps' under dotted names.
func (l *Lab) metricsSoFar(own map[string]float64) map[string]float64 {
	known := maps.Clone(own)
	for _, earlier := range l.result.Steps {
		if earlier.Name == "" {
			continue
		}
		for name, value := range earlier.Metrics {
			known[earlier.Name+"."+name] = value
		}
	}
	return known
}
