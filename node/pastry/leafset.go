package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

type leaf struct {
	Entry
	heard time.Duration // when it last answered
	ready bool
}

// leafSet holds the closest ids on each side. It keeps one more on each side than the option asks
// for. That spare bounds no routing range; it stands in at once for a lost leaf, and lets the
// outermost of leaf_set/2+1 replicas see that it is one.
type leafSet struct {
	self        ID
	reach       int    // how many on each side, with the spare
	all         []leaf // in order up the ring from self, so the closest below comes last
	bottom, top ID     // of a full set; most messages need no more of it than these
	listed      []Peer // all, as sent in messages; nil after a change
}

func (s *leafSet) full() bool { return len(s.all) == 2*s.reach }

// position counts the leaves that come before id on the way up from self.
func (s *leafSet) position(id ID) int {
	way := id.minus(s.self)
	low, high := 0, len(s.all)
	for low < high {
		if mid := (low + high) / 2; s.all[mid].ID.minus(s.self).less(way) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// spans reports whether id lies between the outermost leaves, spares included, or there is room.
func (s *leafSet) spans(id ID) bool {
	return !s.full() || id.within(s.bottom, s.top)
}

// covers reports whether key is within the range of rule 1.
func (s *leafSet) covers(key ID) bool {
	half := s.reach - 1
	return len(s.all) <= 2*half || s.spans(key) && key.within(s.all[len(s.all)-half].ID, s.all[half-1].ID)
}

func (s *leafSet) find(p Peer) *leaf {
	if !s.spans(p.ID) {
		return nil
	}
	if i := s.position(p.ID); i < len(s.all) && s.all[i].Peer() == p {
		return &s.all[i]
	}
	return nil
}

// admits reports whether id is no leaf, and is close enough to become one.
func (s *leafSet) admits(id ID) bool {
	if id == s.self || !s.spans(id) {
		return false
	}
	i := s.position(id)
	return i == len(s.all) || s.all[i].ID != id
}

// add takes in a leaf that admits allows, in place of the outermost on its side if need be.
func (s *leafSet) add(l leaf) {
	s.remove(l.Addr)
	if s.all == nil {
		s.all = make([]leaf, 0, 2*s.reach+1)
	}
	s.all, s.listed = slices.Insert(s.all, s.position(l.ID), l), nil
	if len(s.all) > 2*s.reach {
		s.all = slices.Delete(s.all, s.reach, s.reach+1)
	}
	if s.full() {
		s.bottom, s.top = s.all[s.reach].ID, s.all[s.reach-1].ID
	}
}

func (s *leafSet) remove(addr control.Addr) {
	if i := slices.IndexFunc(s.all, func(l leaf) bool { return l.Addr == addr }); i >= 0 {
		s.all, s.listed = slices.Delete(s.all, i, i+1), nil
	}
}

// rank counts the leaves between self and id, on the side that has fewer.
func (s *leafSet) rank(id ID) int {
	i := s.position(id)
	if i < len(s.all) && s.all[i].ID == id {
		return min(i, len(s.all)-1-i)
	}
	return min(i, len(s.all)-i)
}

// next returns the closest leaf above or below, or nil.
func (s *leafSet) next(above bool) *leaf {
	switch {
	case len(s.all) == 0:
		return nil
	case above:
		return &s.all[0]
	}
	return &s.all[len(s.all)-1]
}

// outermost returns the farthest leaf within half a ring above or below, or nil.
func (s *leafSet) outermost(above bool, except func(control.Addr) bool) (far *leaf) {
	for i := range min(s.reach, len(s.all)) {
		if !above {
			i = len(s.all) - 1 - i
		}
		if s.all[i].ID.above(s.self) == above && !except(s.all[i].Addr) {
			far = &s.all[i]
		}
	}
	return far
}

// peers lists every leaf. The result is shared, and never changes.
func (s *leafSet) peers() []Peer {
	if s.listed == nil {
		s.listed = make([]Peer, len(s.all))
		for i := range s.all {
			s.listed[i] = s.all[i].Peer()
		}
	}
	return s.listed
}

// members returns a copy of the leaf set proper, without the spares.
func (s *leafSet) members() []Peer {
	members := make([]Peer, 0, len(s.all))
	for i := range s.all {
		if min(i, len(s.all)-1-i) < s.reach-1 {
			members = append(members, s.all[i].Peer())
		}
	}
	return members
}

// closer counts the leaves that are closer to key than id is.
func (s *leafSet) closer(key, id ID) (count int) {
	for i := range s.all {
		if s.all[i].ID.Closer(key, id) {
			count++
		}
	}
	return count
}

// gap estimates the mean distance between adjacent ids, as a share of the ring.
func (s *leafSet) gap() float64 {
	if s.full() {
		return s.top.minus(s.bottom).share() / float64(len(s.all))
	}
	// A set with room is a small ring, or has just lost leaves. Either way its widest gap says least.
	_, widest := widestGap(s.self, s.peers())
	if len(s.all) < s.reach || widest < 0.5 {
		return 1 / float64(len(s.all)+1)
	}
	return (1 - widest) / float64(len(s.all))
}

// widestGap finds, among leaves in order up from self, the one that follows the widest gap.
// The gap that ends at self gives len(leaves).
func widestGap(self ID, leaves []Peer) (after int, width float64) {
	previous := self
	for i := 0; i <= len(leaves); i++ {
		id := self
		if i < len(leaves) {
			id = leaves[i].ID
		}
		if w := id.minus(previous).share(); w > width {
			after, width = i, w
		}
		previous = id
	}
	return after, width
}

// digest sums the ids that this node has in common with the next one above or below, if both are right.
func (s *leafSet) digest(above bool) uint64 {
	sum := s.self.Hi
	for i := range s.all {
		sum += s.all[i].ID.Hi
	}
	switch {
	case s.full() && above:
		sum -= s.all[s.reach].ID.Hi
	case s.full():
		sum -= s.all[s.reach-1].ID.Hi
	}
	return sum | 1
}
