// Package overlays assembles the overlays that Proofbox ships.
package overlays

import (
	"github.com/proofbox/proofbox/node/kademlia"
	"github.com/proofbox/proofbox/node/machine"
)

// Stock returns the overlays that a group's `run` may name. Each call makes new values, so a user's
// own node program can add behaviours to them.
func Stock() []*machine.Overlay {
	return []*machine.Overlay{kademlia.Overlay()}
}
