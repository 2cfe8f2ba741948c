package malice_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/node/malice"
	"github.com/proofbox/proofbox/node/pastry"
	"github.com/proofbox/proofbox/tests/play"
)

const history = `
seed = 3
network = { model = "plane" }
group = [{ name = "ring", count = %d, run = "pastry", options = { %s } }]
step = [
  { do = "settle", within = "5m" },
  { do = "wait", for = "5s" },
  { name = "before", do = "lookup", count = 500, expect = ["success == 1"] },
  { do = "subvert", nodes = "30%%", behaviour = %q },
  %s
]`

// attack subverts 30% of a ring, and plays more steps, whose expectations must hold.
func attack(t *testing.T, size int, options, behaviour, steps string) {
	t.Helper()
	overlay := pastry.Overlay()
	overlay.Behaviours = malice.Pastry()
	overlay.Behaviours["pad"] = func(plot machine.Plot) machine.Liar { return padder{malice.Honest{Plot: plot}} }
	config := play.Sim
	config.Overlays = []*machine.Overlay{overlay}
	play.Pass(t, play.Text(t, fmt.Sprintf(history, size, options, behaviour, steps)), config)
}

func TestEveryBehaviourHurtsAnUndefendedRing(t *testing.T) {
	harms := map[string]string{
		"drop":        `"lost > 0.2", "wrong == 0"`,
		"misroute":    `"success < 0.8"`,
		"delay":       `"success == 1", "latency_p90_ms > 10 * before.latency_p90_ms"`,
		"impersonate": `"wrong > 0.2"`,
		"poison":      `"stretch > 1.05 * before.stretch"`,
		"collude":     `"wrong > 0.5"`,
	}
	for behaviour := range malice.Pastry() {
		t.Run(behaviour, func(t *testing.T) {
			attack(t, 300, `routing = "deterministic"`, behaviour, `
  { do = "wait", for = "20m" },
  { do = "lookup", count = 2000, expect = [`+harms[behaviour]+`] },`)
		})
	}
}

func TestRetriesHelpOnlyOnRandomRoutes(t *testing.T) {
	attack(t, 300, ``, "drop", `
  { do = "lookup", count = 1000, attempts = 8, expect = ["success >= 0.98"] },
  { do = "configure", options = { routing = "deterministic" } },
  { do = "lookup", count = 1000, attempts = 8, expect = ["success <= 0.8"] },`)
}

func TestOnlySecureRoutingWithstandsFalseRoots(t *testing.T) {
	for _, behaviour := range []string{"impersonate", "misroute", "collude", "pad"} {
		t.Run(behaviour, func(t *testing.T) {
			attack(t, 400, `routing = "secure", leaf_set = 32, proximity = "model"`, behaviour, `
  { do = "wait", for = "2m" },
  { do = "lookup", count = 500, expect = ["success >= 0.995", "messages_mean <= 451"] },
  { do = "configure", options = { routing = "randomised" } },
  { do = "lookup", count = 500, expect = ["success <= 0.85"] },`)
		})
	}
}

// About 3% of joiners are given only liars for contacts, and nothing saves those.
func TestOnlySecureJoinersEscapeAnEclipse(t *testing.T) {
	for routing, expect := range map[string]string{"secure": "success >= 0.95", "randomised": "success <= 0.9"} {
		t.Run(routing, func(t *testing.T) {
			attack(t, 200, `proximity = "model", rejoin = [], maintenance = false, routing = "`+routing+`"`, "collude", `
  { do = "join", group = "ring", count = 100 },
  { do = "wait", for = "10s" },
  { do = "lookup", count = 1000, expect = ["`+expect+`"] },`)
		})
	}
}

// padder is a behaviour written outside the package. It poses as the root with a leaf set of invented
// ids, which is as dense as can be.
type padder struct{ malice.Honest }

func (p padder) Incoming(from control.Addr, m machine.Message) machine.Message {
	route := p.Routed(m)
	if route == nil || route.Purpose != pastry.ToLookUp {
		return m
	}
	p.Acknowledge(from, route)
	answer := &pastry.Answer{Header: p.Header(route.Cause), Key: route.Key, Nonce: route.Nonce, Path: append(slices.Clip(route.Path), p.Self.Addr)}
	answer.Signature = p.Env.Sign(pastry.Claim(route.Key, answer.From.ID, route.Nonce))
	off := min(answer.From.ID.Hi-route.Key.Hi, route.Key.Hi-answer.From.ID.Hi)
	for i := range uint64(16) {
		for _, hi := range []uint64{route.Key.Hi + off + 2 + i, route.Key.Hi - off - 2 - i} {
			answer.Leaves = append(answer.Leaves, pastry.Peer{ID: pastry.ID{Hi: hi}, Addr: p.Accomplices[i].Addr})
		}
	}
	p.Env.Send(route.Source.Addr, answer)
	return nil
}
