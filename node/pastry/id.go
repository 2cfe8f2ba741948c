package pastry

import (
	"math/bits"

	"github.com/proofbox/proofbox/node/control"
)

const idBits = 128

// ID is a node's id or a key: a point on a ring of 128 bits.
type ID struct {
	_      struct{} `cbor:",toarray"`
	Hi, Lo uint64
}

// IDOf takes the first 128 bits of a lab's id.
func IDOf(id control.ID) ID { return ID{Hi: id[0], Lo: id[1]} }

// Wide is the inverse of IDOf.
func (a ID) Wide() control.ID { return control.ID{a.Hi, a.Lo} }

func (a ID) String() string { return a.Wide().String() }

// Closer reports whether a is closer to the key than b is, as control.Ring defines it.
func (a ID) Closer(key, b ID) bool {
	if da, db := a.distance(key), b.distance(key); da != db {
		return da.less(db)
	}
	return a.less(b)
}

func (a ID) less(b ID) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// minus is the way up the ring from b to a.
func (a ID) minus(b ID) ID {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	return ID{Hi: a.Hi - b.Hi - borrow, Lo: lo}
}

// above reports whether the shorter way from b to a leads up the ring.
func (a ID) above(b ID) bool { return a.minus(b).Hi>>63 == 0 }

func (a ID) distance(b ID) ID {
	if a.above(b) {
		return a.minus(b)
	}
	return b.minus(a)
}

// within reports whether a lies on the arc that leads up from first to last.
func (a ID) within(first, last ID) bool { return !last.minus(first).less(a.minus(first)) }

// share reads a distance as a share of the whole ring.
func (a ID) share() float64 { return float64(a.Hi)/(1<<64) + float64(a.Lo)/(1<<128) }

// shared counts the leading digits, of width bits each, that a and b have in common.
func (a ID) shared(b ID, width int) int {
	same := bits.LeadingZeros64(a.Hi ^ b.Hi)
	if same == 64 {
		same += bits.LeadingZeros64(a.Lo ^ b.Lo)
	}
	return int(uint32(same) / uint32(width))
}

// digit returns digit i. A last digit that is cut short is padded with zeros.
func (a ID) digit(i, width int) int {
	at := uint(i * width)
	word := a.Hi<<at | a.Lo>>(64-at)
	if at > 64 {
		word = a.Lo << (at - 64)
	}
	return int(word >> (64 - uint(width)))
}

// withDigit returns a with digit i set to d.
func (a ID) withDigit(i, width, d int) ID {
	at, change := uint(i*width), uint64(a.digit(i, width)^d)<<(64-uint(width))
	if at > 64 {
		return ID{Hi: a.Hi, Lo: a.Lo ^ change>>(at-64)}
	}
	return ID{Hi: a.Hi ^ change>>at, Lo: a.Lo ^ change<<(64-at)}
}

// Peer names a node. The zero value is no node.
type Peer struct {
	_    struct{} `cbor:",toarray"`
	ID   ID
	Addr control.Addr
}

// PeerOf converts a lab's name for a node.
func PeerOf(p control.Peer) Peer { return Peer{ID: IDOf(p.ID), Addr: p.Addr} }
