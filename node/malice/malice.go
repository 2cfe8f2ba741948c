// Package malice holds the ways in which a lab's own Pastry nodes can be made to lie. Each behaviour
// wraps an honest node, which goes on answering probes, so that nothing marks it out.
package malice

import (
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/node/pastry"
)

// Pastry returns the behaviours by name, for Overlay.Behaviours.
func Pastry() map[string]machine.Behaviour {
	return map[string]machine.Behaviour{
		"drop":        Drop,
		"misroute":    Misroute,
		"delay":       Delay,
		"impersonate": Impersonate,
		"poison":      Poison,
		"collude":     Collude,
	}
}

// Honest is a Liar that changes nothing. A behaviour embeds it, and overrides what it needs.
type Honest struct{ machine.Plot }

// Incoming passes m on.
func (Honest) Incoming(_ control.Addr, m machine.Message) machine.Message { return m }

// Outgoing passes m on.
func (Honest) Outgoing(_ control.Addr, m machine.Message) machine.Message { return m }

// Header begins a message from this node.
func (h Honest) Header(cause machine.Class) pastry.Header {
	return pastry.Header{From: pastry.PeerOf(h.Self), Phase: pastry.Ready, Cause: cause, Certificate: h.Self.Certificate}
}

// Reply answers the message with header to, which came from a node or its relay.
func (h Honest) Reply(from control.Addr, to *pastry.Header, m pastry.Message) {
	if from != to.From.Addr {
		m.Head().To = to.From.Addr
	}
	h.Env.Send(from, m)
}

// Acknowledge tells the previous hop that a route is in good hands.
func (h Honest) Acknowledge(from control.Addr, m *pastry.Route) {
	h.Reply(from, &m.Header, &pastry.Ack{Header: h.Header(m.Cause), Seq: m.Seq})
}

// Routed returns m if it is a route that this node is to carry on or end, and otherwise nil.
func (h Honest) Routed(m machine.Message) *pastry.Route {
	if route, is := m.(*pastry.Route); is && !h.Relayed(m) {
		return route
	}
	return nil
}

// Relayed reports whether this node is only the relay of an incoming message.
func (h Honest) Relayed(m machine.Message) bool {
	message, is := m.(pastry.Message)
	return is && message.Head().To != 0 && message.Head().To != h.Self.Addr
}
