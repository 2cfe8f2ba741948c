package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/proofbox/proofbox/orchestrator/internal/expect"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/topologies"
)

// commonMetrics are those of every step.
var commonMetrics = []string{"seconds", "messages_total", "repair_rpcs_total", "join_messages_total"}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// script turns written steps into playable ones, in order. The rehearsal and the run use it alike.
type script struct {
	roster  *roster.Roster
	loads   []*step.Load
	count   int             // steps so far
	names   map[string]bool // of loads and earlier steps
	common  []string        // the metrics of every step
	earlier []string        // those of earlier steps
}

// cue is a step that is ready to play.
type cue struct {
	step.Kind
	play   func(context.Context, *stage.Stage, *step.Outcome) error
	expect []*expect.Expectation
}

func newScript(r *roster.Roster) (*script, error) {
	s := &script{roster: r, names: map[string]bool{}, common: slices.Clone(commonMetrics)}
	for i, w := range r.Plan.File.Loads {
		r.Begin(-1-i, "")
		load, err := step.PlanLoad(r, w)
		if err != nil {
			return nil, s.locate("load", i, err)
		}
		s.loads, s.names[w.Name] = append(s.loads, load), true
		for _, metric := range step.LoadMetrics {
			s.common = append(s.common, w.Name+"."+metric)
		}
	}
	return s, nil
}

// next checks a step, and makes its choices.
func (s *script) next(written topologies.Step) (*cue, error) {
	c, err := s.compile(written)
	if err == nil {
		s.roster.Begin(s.count, written.Name)
		c.play, err = c.Plan(s.roster, written)
	}
	if err != nil {
		return nil, s.locate("step", s.count, err)
	}
	s.pass(written.Name, c.Kind)
	return c, nil
}

func (s *script) compile(written topologies.Step) (*cue, error) {
	kind, err := step.KindOf(written.Do)
	if err != nil {
		return nil, err
	}
	if name := written.Name; name != "" && (s.names[name] || !identifier.MatchString(name)) {
		return nil, roster.Errorf("name", "a step's name must be new, and made of letters, digits and _: %q is not", name)
	}
	c := &cue{Kind: kind}
	for i, text := range written.Expect {
		e, err := expect.Compile(text, slices.Concat(kind.Metrics, s.common, s.earlier))
		if err != nil {
			return nil, &topologies.KeyError{Key: fmt.Sprintf("expect.%d", i), Err: err}
		}
		c.expect = append(c.expect, e)
	}
	return c, nil
}

// pass counts a step, and lets later ones refer to its metrics.
func (s *script) pass(name string, kind step.Kind) {
	if s.count++; name == "" {
		return
	}
	s.names[name] = true
	for _, metric := range slices.Concat(kind.Metrics, s.common) {
		s.earlier = append(s.earlier, name+"."+metric)
	}
}

// locate gives a mistake its line, if it has one: a step played on a live lab is in no file.
func (s *script) locate(table string, index int, err error) error {
	file := s.roster.Plan.File
	if table == "step" && index >= len(file.Steps) {
		return &topologies.Error{Err: err}
	}
	at := fmt.Sprintf("%s.%d", table, index)
	if key, ok := errors.AsType[*topologies.KeyError](err); ok {
		at += "." + key.Key
	}
	return file.Errorf(at, "%w", err)
}
