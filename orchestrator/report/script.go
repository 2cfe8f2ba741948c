package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/topologies"
)

// step is a step as it was written, and what became of it.
type step struct {
	record.Step
	Number        int    // from 1
	Args          string // as in the file
	Begun, Played bool
	key           string // the one key that it looks up, as written
}

// script joins the topology's steps with their outcomes.
func (r *run) script() []step {
	steps := make([]step, max(len(r.topology.Steps), len(r.Steps)))
	for i, written := range r.topology.Steps {
		steps[i] = step{Step: record.Step{Name: written.Name, Do: written.Do}, Args: keyValues(written.Args), key: string(written.Args["key"])}
		for _, text := range written.Expect {
			steps[i].Expect = append(steps[i].Expect, record.Expectation{Text: text})
		}
	}
	for _, e := range r.events {
		if e.Is == record.EventStep && e.Step >= 0 && e.Step < len(steps) {
			steps[e.Step].Begun, steps[e.Step].Start, steps[e.Step].End = true, e.At, r.End
		}
	}
	for i := range steps {
		if steps[i].Number = i + 1; i < len(r.Steps) {
			steps[i].Step, steps[i].Begun, steps[i].Played = r.Steps[i], true, true
		}
	}
	return steps
}

func keyValues(table topologies.Table) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(table)) {
		pairs = append(pairs, key+" = "+clip(string(table[key]), 200))
	}
	return strings.Join(pairs, ", ")
}

// Label is the step's name, or else its verb.
func (s step) Label() string { return cmp.Or(s.Name, s.Do) }

// Title tells the step from every other.
func (s step) Title() string { return fmt.Sprintf("%d. %s", s.Number, s.Label()) }

// Class is the step's verdict, as the style sheet knows it.
func (s step) Class() string {
	switch {
	case !s.Played:
		return "pending"
	case s.OK:
		return "pass"
	}
	return "fail"
}

// stepTitle names a step that a line of the folder refers to.
func (r *run) stepTitle(index int) string {
	if index < 0 || index >= len(r.Script) {
		return "before the steps"
	}
	return r.Script[index].Title()
}

// ClassOf is Class for one of the step's expectations.
func (s step) ClassOf(e record.Expectation) string {
	s.OK = e.OK
	return s.Class()
}
