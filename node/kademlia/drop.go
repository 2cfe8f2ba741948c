package kademlia

import (
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// dropper acknowledges every put and stores nothing. It routes honestly.
type dropper struct{}

func drop(machine.Plot) machine.Liar { return dropper{} }

func (dropper) Incoming(_ control.Addr, m machine.Message) machine.Message {
	if r, ok := m.(*request); ok && r.Do == doPut {
		harmless := *r
		harmless.Do = doPeers
		return &harmless
	}
	return m
}

func (dropper) Outgoing(_ control.Addr, m machine.Message) machine.Message {
	if a, ok := m.(*answer); ok {
		lie := *a
		lie.Accepted = true
		return &lie
	}
	return m
}
