// Package pastry is the Pastry overlay (Rowstron and Druschel, Middleware 2001) as a state machine
// with no socket, clock or randomness of its own.
//
// The routing rule is in route.go, and its state in leafset.go and table.go. A node gets in by
// join.go, keeps its leaf set exact by greeting.go and probe.go, and finds a lost ring by rejoin.go.
// Applications use what app.go declares. The messages are exported so that a malicious behaviour can
// be written outside this package.
package pastry

import (
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// Overlay describes Pastry, with these applications on every node.
func Overlay(apps ...App) *machine.Overlay {
	verbs := []control.Verb{control.DoLookup, control.DoConfigure, control.DoTable}
	for _, app := range apps {
		verbs = append(verbs, app.Verbs...)
	}
	return &machine.Overlay{
		Name:    "pastry",
		Space:   control.Ring,
		Verbs:   verbs,
		Options: optionNames(),
		Fixed:   fixed(),
		Check: func(given control.Options, simulated bool) (machine.Limits, error) {
			o, err := defaults().with(given, simulated)
			return machine.Limits{Replicas: o.maxReplicas()}, err
		},
		New: func(env machine.Env, start control.Start) (machine.Machine, error) {
			return newNode(env, start, apps)
		},
		Messages: []machine.Message{
			(*Ping)(nil), (*Pong)(nil), (*Hello)(nil), (*Ask)(nil), (*State)(nil), (*Search)(nil),
			(*Route)(nil), (*Ack)(nil), (*Answer)(nil), (*Canvass)(nil), (*Vouch)(nil), (*Direct)(nil),
		},
	}
}
