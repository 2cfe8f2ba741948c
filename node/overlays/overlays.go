// Package overlays assembles the overlays that Proofbox ships.
package overlays

import (
	"github.com/proofbox/proofbox/node/kademlia"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/node/malice"
	"github.com/proofbox/proofbox/node/past"
	"github.com/proofbox/proofbox/node/pastry"
	"github.com/proofbox/proofbox/node/scribe"
)

// Stock returns the overlays that a group's `run` may name. Each call makes new values, so a user's
// own node program can add behaviours to them.
func Stock() []*machine.Overlay {
	ring := pastry.Overlay(past.App(), scribe.App())
	ring.Behaviours = malice.Pastry()
	return []*machine.Overlay{ring, kademlia.Overlay()}
}
