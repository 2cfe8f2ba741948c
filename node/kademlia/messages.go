package kademlia

import (
	"encoding/binary"
	"errors"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

type peer struct {
	id   control.ID
	addr control.Addr
}

// task is what a request asks besides the peers closest to its key.
type task uint8

const (
	doPeers     task = iota // nothing more
	doPut                   // record the sender as a provider of the key
	doProviders             // name the key's providers
	doClaim                 // answer lookup Op as the key's owner
)

type request struct {
	_     struct{} `cbor:",toarray"`
	Nonce uint32
	From  control.ID
	Do    task
	Key   control.ID
	Want  uint8 // how many peers to name
	Op    uint64
	Why   machine.Class
}

type answer struct {
	_         struct{} `cbor:",toarray"`
	Nonce     uint32
	From      control.ID
	Peers     peers
	Providers []control.Addr
	Accepted  bool // the put or the claim
	Why       machine.Class
}

// hello is multicast by a node that knows too few others.
type hello struct {
	_    struct{} `cbor:",toarray"`
	From control.ID
}

func (r *request) Class() machine.Class { return r.Why }
func (*hello) Class() machine.Class     { return machine.Other }

func (a *answer) Class() machine.Class {
	if a.Why == machine.Repair { // a repair counts once, as a request
		return machine.Other
	}
	return a.Why
}

// peers travel packed, so that a default answer fits one Ethernet frame.
type peers []peer

const packedPeer = 32 + 4

func (ps peers) MarshalBinary() ([]byte, error) {
	packed := make([]byte, 0, len(ps)*packedPeer)
	for _, p := range ps {
		id := p.id.Bytes()
		packed = binary.BigEndian.AppendUint32(append(packed, id[:]...), uint32(p.addr))
	}
	return packed, nil
}

func (ps *peers) UnmarshalBinary(packed []byte) error {
	if len(packed)%packedPeer != 0 {
		return errors.New("a list of peers is cut short")
	}
	*ps = make(peers, len(packed)/packedPeer)
	for i := range *ps {
		b := packed[i*packedPeer:]
		(*ps)[i] = peer{control.IDOf([32]byte(b)), control.Addr(binary.BigEndian.Uint32(b[32:]))}
	}
	return nil
}
