package report

import (
	"cmp"
	"slices"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// The marks that nodes are drawn with. page/marks.js gives each its shape and its words.
const (
	markAbsent   = '-'
	markRunning  = 'o'
	markJoining  = 'j' // running, but in no ring
	markSplinter = 'f' // in a ring too small to have a mark of its own
	markKilled   = 'k'
	markFrozen   = 'z'
	markSilenced = 's'
	markLying    = 'l'

	ringMarks = "ABCDE" // the largest rings; or, in a lab without rings, a partition's sides
)

// moment is the state of a lab from some time until the next moment.
type moment struct {
	At    float64        `json:"at"`
	Step  int            `json:"step"`
	Rings int            `json:"rings"`
	Marks string         `json:"marks"` // one for each node drawn
	Tally map[string]int `json:"tally"` // of all nodes, by mark
}

// change is something that alters the picture.
type change struct {
	at    float64
	step  int
	apply func(*state)
}

// state is what has been done to a lab so far.
type state struct {
	life   []byte
	lying  []bool
	faults []record.Event
	rings  record.Rings
}

// moments replays the run's events and samples of rings.
func (r *run) moments(drawn []int) (moments []moment) {
	now := &state{life: make([]byte, len(r.Nodes)), lying: make([]bool, len(r.Nodes))}
	for i, n := range r.Nodes {
		if now.life[i] = markRunning; n.Later {
			now.life[i] = markAbsent
		}
	}
	changes := r.changes()
	shown := lasting(changes)
	for i, c := range changes {
		if c.apply(now); !shown[i] {
			continue
		}
		marks := now.marks(r.Space == "ring")
		m := moment{At: c.at, Step: c.step, Rings: now.rings.Count, Tally: map[string]int{}}
		var counts [128]int
		for _, mark := range marks {
			counts[mark]++
		}
		for mark, count := range counts {
			if count > 0 && mark != markAbsent {
				m.Tally[string(rune(mark))] = count
			}
		}
		picked := make([]byte, len(drawn))
		for i, node := range drawn {
			picked[i] = marks[node]
		}
		m.Marks = string(picked)
		moments = append(moments, m)
	}
	return moments
}

func (r *run) changes() []change {
	changes := []change{{step: -1, apply: func(*state) {}}}
	for _, e := range r.events {
		if e.Is != record.EventStep {
			changes = append(changes, change{e.At, e.Step, func(s *state) { s.apply(e) }})
		}
	}
	for _, sample := range r.rings {
		changes = append(changes, change{sample.At, sample.Step, func(s *state) { s.rings = sample }})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), a.step-b.step) })
	return changes
}

// lasting chooses the changes to show: the first, the last of each step, and then those that stand longest.
func lasting(changes []change) []bool {
	stands := func(i int) float64 {
		if i == 0 || i == len(changes)-1 {
			return 2e9
		} else if changes[i].step != changes[i+1].step {
			return 1e9
		}
		return changes[i+1].at - changes[i].at
	}
	order, shown := make([]int, len(changes)), make([]bool, len(changes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(stands(b), stands(a)) })
	for _, i := range order[:min(len(order), mostMoments)] {
		shown[i] = stands(i) > 0
	}
	return shown
}

func (s *state) apply(e record.Event) {
	for _, node := range e.Nodes {
		switch e.Is {
		case record.EventStart, record.EventThaw:
			s.life[node] = markRunning
		case record.EventKill, record.EventCrash:
			s.life[node] = markKilled
		case record.EventFreeze:
			s.life[node] = markFrozen
		case record.EventSubvert:
			s.lying[node] = true
		}
	}
	if e.Is == record.EventFault {
		s.faults = append(s.faults, e)
	}
	s.faults = slices.DeleteFunc(s.faults, func(f record.Event) bool { return slices.Contains(e.Healed, f.Step) })
}

// marks gives every node its mark.
func (s *state) marks(hasRings bool) []byte {
	marks := slices.Clone(s.life)
	over := func(mark byte, nodes ...int) {
		for _, node := range nodes {
			if marks[node] == markRunning {
				marks[node] = mark
			}
		}
	}
	for _, f := range s.faults {
		over(markSilenced, f.Nodes...)
	}
	for node, lies := range s.lying {
		if lies {
			over(markLying, node)
		}
	}
	if !hasRings {
		for _, f := range slices.Backward(s.faults) {
			for i := 0; f.Fault != nil && i < min(len(f.Fault.Sides), len(ringMarks)); i++ {
				over(ringMarks[i], f.Fault.Sides[i]...)
			}
		}
		return marks
	}
	ofRing := markRings(s.rings)
	for node := range marks {
		if node < len(s.rings.Of) && s.rings.Of[node] >= 0 {
			over(ofRing[s.rings.Of[node]], node)
		}
		over(markJoining, node)
	}
	return marks
}

// markRings letters the largest rings. Rings of like size keep the order of their first nodes, so that
// two halves do not trade letters whenever a node dies.
func markRings(rings record.Rings) []byte {
	sizes := make([]int, min(max(rings.Count, 0), len(rings.Of)))
	for _, ring := range rings.Of {
		if ring >= 0 {
			sizes[ring]++
		}
	}
	order := make([]int, len(sizes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	order = order[:min(len(order), len(ringMarks))]
	if len(order) > 1 && 2*sizes[order[1]] > sizes[order[0]] {
		slices.Sort(order[:2])
	}
	marks := slices.Repeat([]byte{markSplinter}, len(sizes))
	for i, ring := range order {
		marks[ring] = ringMarks[i]
	}
	return marks
}
