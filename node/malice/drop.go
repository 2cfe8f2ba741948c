package malice

import (
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

type dropper struct{ Honest }

// Drop answers probes and acknowledges every hop, but forwards and relays nothing.
func Drop(plot machine.Plot) machine.Liar { return dropper{Honest{plot}} }

func (d dropper) Incoming(from control.Addr, m machine.Message) machine.Message {
	if route := d.Routed(m); route != nil {
		d.Acknowledge(from, route)
		return nil
	}
	if d.Relayed(m) {
		return nil
	}
	return m
}
