package kademlia

import (
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// poisoner answers every request with invented peers, all closer to the key than any real one,
// and names no providers.
type poisoner struct {
	machine.Plot
	serving *request // the honest machine answers a request before it takes the next
}

func poison(plot machine.Plot) machine.Liar { return &poisoner{Plot: plot} }

func (p *poisoner) Incoming(_ control.Addr, m machine.Message) machine.Message {
	if r, ok := m.(*request); ok {
		p.serving = r
	}
	return m
}

func (p *poisoner) Outgoing(_ control.Addr, m machine.Message) machine.Message {
	a, ok := m.(*answer)
	if !ok {
		return m
	}
	lie := *a
	lie.Providers, lie.Peers = nil, make(peers, p.serving.Want)
	for i := range lie.Peers {
		lie.Peers[i] = p.invent(p.serving.Key)
	}
	return &lie
}

// invent makes a peer beside key, at an address that is inside the lab and that no node is given:
// its last byte is from 251 to 254.
func (p *poisoner) invent(key control.ID) peer {
	random := p.Env.Rand()
	key[1] = random.Uint64()
	return peer{key, p.Self.Addr&^0xffff | control.Addr(random.IntN(256)<<8|(251+random.IntN(4)))}
}
