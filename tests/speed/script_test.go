// Package speed_test times all that a user waits for, by each way in. Run it with -benchtime 1x, as
// `make bench` does: a benchmark is one lab's life, and reports each phase as a metric.
package speed_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/labtest"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/tests/busybox"
	"github.com/proofbox/proofbox/tests/sure"
	"github.com/proofbox/proofbox/topologies"
)

var (
	containerSizes = []int{5, 100, 1000}
	simulatedSizes = []int{1000, 10_000, 100_000}
)

// script is a lab, and steps for it. Between them the scripts have every kind of step.
type script struct {
	name      string
	simulates bool
	group     func(testing.TB) labtest.Group
	steps     func(nodes int) []step.Step
}

var (
	tenth  = labtest.Selector{"10%"}
	settle = step.Settle{Within: 60 * labtest.Minute}
)

var idle = script{"faults", true, func(testing.TB) labtest.Group { return labtest.Group{Run: "idle"} }, faults}

var scripts = []script{
	{"pastry", true, func(testing.TB) labtest.Group { return labtest.Group{Run: "pastry", Spare: 12} }, func(nodes int) []step.Step {
		return []step.Step{
			settle,
			step.Lookup{Count: 200},
			step.Tables{Count: 100},
			step.Put{Count: 20},
			step.Get{},
			step.Subscribe{Topic: "news", Nodes: labtest.Selector{"3 of all"}},
			step.Publish{Topic: "news"},
			step.Join{},
			step.Wait{For: labtest.Second},
			step.Churn{For: labtest.Second, MedianSession: topologies.Duration(nodes) * labtest.Second / 3}, // about two deaths
			step.Configure{Options: topologies.Table{"routing": []byte(`"randomised"`)}},
			step.Subvert{Nodes: tenth, Behaviour: "drop"},
		}
	}},
	{"kademlia", true, func(testing.TB) labtest.Group { return labtest.Group{Run: "kademlia"} }, func(int) []step.Step {
		return []step.Step{settle, step.Provide{Count: 10}, step.Find{}}
	}},
	idle,
	{"program", false, func(b testing.TB) labtest.Group { return labtest.Group{Image: busybox.Image(b, "one")} }, func(int) []step.Step {
		return []step.Step{step.Exec{Nodes: labtest.Selector{"all"}, Command: []string{"/busybox", "true"}}}
	}},
}

func faults(int) []step.Step {
	return []step.Step{
		step.Probe{Pairs: 200},
		step.Partition{Sides: []labtest.Selector{{"50%"}, {"rest"}}},
		step.Cut{From: tenth},
		step.Shape{From: tenth, Delay: 10 * labtest.Millisecond},
		step.Silence{Nodes: tenth},
		step.Heal{},
		step.Freeze{Nodes: tenth},
		step.Thaw{},
		step.Kill{Nodes: tenth},
		step.Restart{Nodes: tenth},
	}
}

// write writes the script's lab as a file with no steps. It has no seed, so no two runs have the same input.
func (s script) write(b *testing.B, nodes int, runtime string) (path string) {
	group := s.group(b)
	group.Name, group.Count = "node", &nodes
	text, err := (&topologies.File{Runtime: runtime, Groups: []labtest.Group{group}}).TOML()
	sure.OK(b, err)
	path = filepath.Join(b.TempDir(), "speed.toml")
	sure.OK(b, os.WriteFile(path, text, 0o666))
	return path
}

func written(t testing.TB, s step.Step) topologies.Step {
	w, err := step.Write(s)
	sure.OK(t, err)
	return w
}

// timed reports how long a phase takes.
func timed(b *testing.B, phase string, f func()) time.Duration {
	began := time.Now()
	f()
	took := time.Since(began)
	b.ReportMetric(took.Seconds(), phase+"-s")
	b.ReportMetric(0, "ns/op") // which leaves it out
	return took
}

func TestEveryKindOfStepIsTimed(t *testing.T) {
	times := map[string]int{}
	for _, s := range scripts {
		for _, st := range s.steps(5) {
			times[written(t, st).Do]++
		}
	}
	for _, verb := range step.Verbs() {
		if times[verb] == 0 {
			t.Errorf("no script plays %s", verb)
		}
	}
}
