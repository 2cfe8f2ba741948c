// Package tests plays whole topologies, in containers and in the simulator.
package tests

import (
	"math"
	"slices"
	"testing"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/tests/play"
)

// lenient lets these suites judge outcomes on a busy machine. `make scenarios` plays the same files
// with the default tolerance.
const lenient = "tolerance=1s"

func TestOneRingReturnsInContainersAfterEachSilentFault(t *testing.T) {
	play.Pass(t, play.File(t, "../topologies/silent-faults.toml", lenient), play.Docker)
}

func TestRingsThatNeverMetMergeByMulticastInContainers(t *testing.T) {
	play.Pass(t, play.File(t, "../topologies/strangers.toml", lenient), play.Docker)
}

// Other work on the machine makes containers slower than the model, and never faster. So they get
// more tries, while a simulator that is wrong fails every one.
func TestTheSimulatorAgreesWithContainers(t *testing.T) {
	const tries = 3
	file := play.File(t, "../topologies/agreement.toml", lenient)
	simulated := play.Pass(t, file, play.Sim)
	for range tries {
		contained, agree := play.Try(t, file, play.Docker), true
		if !contained.OK {
			t.Log(contained.Story)
			continue
		}
		if !slices.EqualFunc(contained.Nodes, simulated.Nodes, func(a, b record.Node) bool { return a.ID == b.ID && a.Site == b.Site }) {
			t.Fatal("the two runtimes made different nodes of one seed")
		}
		for metric, tolerance := range map[string]float64{"hops_mean": 0.05, "stretch": 0.05, "latency_p50_ms": 0.10} {
			want, got := contained.Step("measure").Metrics[metric], simulated.Step("measure").Metrics[metric]
			t.Logf("%s: %.3f in containers, %.3f simulated; %.0f%% is allowed", metric, want, got, 100*tolerance)
			agree = agree && math.Abs(got/want-1) <= tolerance
		}
		if agree {
			return
		}
	}
	t.Errorf("they differed in all %d tries", tries)
}

func TestSecureRoutingWorksWithRealSignatures(t *testing.T) {
	play.Pass(t, play.Text(t, `seed = 1
	tolerance = "1s"
	step = [
		{ do = "settle", within = "2m" },
		{ do = "subvert", nodes = "20%", behaviour = "impersonate" },
		{ do = "lookup", count = 100, attempts = 3, expect = ["success >= 0.99"] },
		{ do = "configure", options = { routing = "deterministic" } },
		{ do = "lookup", count = 200, expect = ["wrong > 0"] },
	]
	[[group]]
	name = "ring"
	count = 40
	run = "pastry"
	options = { routing = "secure" }`), play.Docker)
}
