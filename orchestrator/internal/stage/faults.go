package stage

import (
	"context"
	"slices"
	"time"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/orchestrator/record"
)

// Fault is what one step did to the network: either Links, or the silence of some nodes.
type Fault struct {
	Step     int          `json:"step"`
	Links    *netem.Fault `json:"links,omitempty"`
	Silenced []int        `json:"silenced,omitempty"`
}

// AddFault applies the current step's fault, and returns how long that took.
func (s *Stage) AddFault(ctx context.Context, verb string, f Fault) (time.Duration, error) {
	f.Step = s.Step
	s.Memory.Faults = append(s.Memory.Faults, f)
	s.Log(record.Event{Is: record.EventFault, Text: verb, Fault: f.Links, Nodes: f.Silenced})
	return s.applyFaults(ctx)
}

// Heal ends the faults of the steps that match, and returns how long that took.
func (s *Stage) Heal(ctx context.Context, match func(step int) bool) (time.Duration, error) {
	var healed []int
	s.Memory.Faults = slices.DeleteFunc(s.Memory.Faults, func(f Fault) bool {
		if match(f.Step) {
			healed = append(healed, f.Step)
		}
		return match(f.Step)
	})
	s.Log(record.Event{Is: record.EventHeal, Healed: healed})
	return s.applyFaults(ctx)
}

func (s *Stage) applyFaults(ctx context.Context) (took time.Duration, err error) {
	began := s.Now()
	faults := s.linkFaults()
	err = s.While(ctx, func(ctx context.Context) error {
		err := s.Runtime.SetFaults(ctx, faults)
		took = s.Now() - began
		return err
	})
	if err != nil {
		return 0, err
	}
	s.judgeFaults()
	return took, nil
}

func (s *Stage) everyone() []int { return s.Roster.Where(func(int) bool { return true }) }

func (s *Stage) linkFaults() (faults []netem.Fault) {
	for _, f := range s.Memory.Faults {
		if f.Links != nil {
			faults = append(faults, *f.Links)
		} else {
			faults = append(faults, netem.Fault{From: f.Silenced, To: s.everyone(), Cut: true})
		}
	}
	return faults
}

func (s *Stage) judgeFaults() {
	s.Judge.SetFaults(s.linkFaults())
	for i := range s.Memory.Nodes {
		s.Memory.Nodes[i].silenced = false
	}
	for _, f := range s.Memory.Faults {
		for _, node := range f.Silenced {
			s.Memory.Nodes[node].silenced = true
		}
	}
	s.judgeLives(s.everyone())
}
