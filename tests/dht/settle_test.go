// Package dht_test plays whole overlays with provider records: Kademlia, and overlays from outside.
package dht_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/tests/play"
)

// step writes one step of a topology.
func step(do string, keys ...string) string {
	return fmt.Sprintf("[[step]]\ndo = %q\n%s\n", do, strings.Join(keys, "\n"))
}

func expect(expressions ...string) string {
	return `expect = ["` + strings.Join(expressions, `", "`) + `"]`
}

// overlay writes a topology of Kademlia nodes that starts by settling.
func overlay(seed, count int, options string, steps ...string) string {
	return fmt.Sprintf("seed = %d\n[network]\nmodel = \"internet\"\n[[group]]\nname = \"dht\"\ncount = %d\nrun = \"kademlia\"\noptions = { %s }\n",
		seed, count, options) + step("settle", `within = "2m"`) + strings.Join(steps, "")
}

// works is what must hold after every fault: exact neighbours, then right answers.
var works = step("settle", `within = "5m"`) +
	step("lookup", "count = 30", expect("success == 1")) +
	step("provide", "count = 10", expect("success == 1"))

func history(random *rand.Rand) (steps []string) {
	for range 4 {
		share := fmt.Sprintf(`"%d%%"`, 10+random.IntN(35))
		switch nodes := "nodes = " + share; random.IntN(7) {
		case 0:
			steps = append(steps, step("kill", nodes), works, step("join", "count = 10"))
		case 1:
			steps = append(steps, step("join", fmt.Sprintf("count = %d", 1+random.IntN(40))))
		case 2:
			steps = append(steps, step("partition", "sides = ["+share+`, "rest"]`), step("settle", `within = "5m"`),
				step("wait", fmt.Sprintf(`for = "%dm"`, 1+random.IntN(12))), step("heal"))
		case 3:
			steps = append(steps, step("silence", nodes), works, step("heal"))
		case 4:
			name := fmt.Sprintf("frozen%d", len(steps))
			steps = append(steps, step("freeze", nodes, fmt.Sprintf("name = %q", name)), works, step("thaw", `nodes = "step:`+name+`"`))
		case 5:
			steps = append(steps, step("restart", nodes))
		case 6:
			steps = append(steps, step("churn", `median_session = "2m"`, `for = "1m"`))
		}
		steps = append(steps, works)
	}
	return steps
}

func TestKademliaSettlesAfterAnyHistory(t *testing.T) {
	for seed := range 16 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			// A small k gives a small lab the many buckets of a large one.
			k := []int{5, 8, 20}[seed%3]
			text := overlay(seed, 25+random.IntN(75), fmt.Sprintf("k = %d", k), history(random)...)
			play.Pass(t, play.Text(t, text), play.Sim)
		})
	}
}

func TestKademliaSettlesOnBadLinks(t *testing.T) {
	file := play.Text(t, overlay(1, 80, "", step("kill", `nodes = "20%"`), works, step("find", expect("success == 1"))),
		"network.loss=5%", "network.jitter=20ms", "network.duplicate=5%")
	play.Pass(t, file, play.Sim)
}

func TestNodesThatStartApartFindEachOther(t *testing.T) {
	split := strings.Replace(overlay(1, 90, "", step("wait", `for = "30m"`), step("heal"), works),
		"[[step]]", step("partition", `sides = ["40%", "rest"]`)+"[[step]]", 1)
	play.Pass(t, play.Text(t, split), play.Sim)
}

func TestLookupsUnderChurn(t *testing.T) {
	churn := step("churn", `median_session = "10m"`, `for = "5m"`, "lookups = 500", expect("success >= 0.99"))
	play.Pass(t, play.Text(t, overlay(1, 150, "", churn, works)), play.Sim)
}
