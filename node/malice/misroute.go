package malice

import (
	"slices"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/node/pastry"
)

type misrouter struct{ Honest }

// Misroute sends every message to one of its own leaves at random, and for the opposite side of the ring.
func Misroute(plot machine.Plot) machine.Liar { return misrouter{Honest{plot}} }

func (l misrouter) Incoming(from control.Addr, m machine.Message) machine.Message {
	route := l.Routed(m)
	if route == nil {
		return m
	}
	l.Acknowledge(from, route)
	if leaves := l.Plot.Honest.View().Closest; len(leaves) > 0 {
		astray := *route
		astray.Header = l.Header(route.Cause)
		astray.Path = append(slices.Clip(route.Path), l.Self.Addr)
		astray.Key = pastry.ID{Hi: pastry.PeerOf(l.Self).ID.Hi ^ 1<<63}
		l.Env.Send(leaves[l.Env.Rand().IntN(len(leaves))], &astray)
	}
	return nil
}
