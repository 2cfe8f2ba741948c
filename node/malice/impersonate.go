package malice

import (
	"slices"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/node/pastry"
)

type impostor struct{ Honest }

// Impersonate answers every lookup that reaches it as if it were the root.
func Impersonate(plot machine.Plot) machine.Liar { return impostor{Honest{plot}} }

func (l impostor) Incoming(from control.Addr, m machine.Message) machine.Message {
	route := l.Routed(m)
	if route == nil || route.Purpose != pastry.ToLookUp {
		return m
	}
	l.Acknowledge(from, route)
	l.poseAsRoot(route, nil)
	return nil
}

// poseAsRoot answers a lookup, with a true signature and these leaves.
func (h Honest) poseAsRoot(m *pastry.Route, leaves []pastry.Peer) {
	answer := &pastry.Answer{Header: h.Header(m.Cause), Key: m.Key, Nonce: m.Nonce, Path: append(slices.Clip(m.Path), h.Self.Addr), Leaves: leaves}
	if m.Marks&pastry.Proven != 0 {
		answer.Signature = h.Env.Sign(pastry.Claim(m.Key, answer.From.ID, m.Nonce))
	}
	if m.Purpose == pastry.ToLookUp {
		h.Env.Emit(control.Event{Is: control.IsReached, Op: m.Op})
	}
	h.Env.Send(m.Source.Addr, answer)
}
