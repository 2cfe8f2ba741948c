package scribe

import (
	"maps"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/pastry"
)

const (
	// graftEvery is how long a dead parent can go unnoticed.
	graftEvery = 4 * time.Second
	// childLife is how long a child is kept after its last graft.
	childLife = 3*graftEvery + time.Second
)

// tree is a node's place in one topic's tree.
type tree struct {
	ring     pastry.Ring
	topic    pastry.ID
	parent   pastry.Peer // none at the root
	rooted   bool        // a chain of parents has led to the root
	children []child
	backlog  backlog

	subscribed bool
	since      time.Duration
	waiting    []*subscription
}

type child struct {
	pastry.Peer
	expires time.Duration
}

// tree returns this node's place in a topic's tree, which it joins if it has none.
func (s *scribe) tree(topic pastry.ID) *tree {
	if t := s.trees[topic]; t != nil {
		return t
	}
	if s.trees == nil {
		s.trees = map[pastry.ID]*tree{}
	}
	t := &tree{ring: s.ring, topic: topic}
	s.trees[topic] = t
	t.graft()
	s.tend(t)
	return t
}

// tend renews a node's place for as long as someone needs it. A node with recent posts stays too:
// it may have taken them as a root that has since been displaced.
func (s *scribe) tend(t *tree) {
	env := s.ring.Env()
	env.After(graftEvery, func() {
		t.children = slices.DeleteFunc(t.children, func(c child) bool { return c.expires <= env.Now() })
		t.backlog.prune(env.Now())
		if !t.subscribed && len(t.children) == 0 && len(t.backlog.recent) == 0 {
			delete(s.trees, t.topic)
			return
		}
		t.graft()
		s.tend(t)
	})
}

// LeafSetChanged implements pastry.Application: a topic's root may have changed.
func (s *scribe) LeafSetChanged() {
	if len(s.trees) == 0 {
		return
	}
	for _, topic := range slices.SortedFunc(maps.Keys(s.trees), func(a, b pastry.ID) int { return a.Wide().Compare(b.Wide()) }) {
		if t := s.trees[topic]; s.ring.Closest(topic, 1)[0] != t.parent {
			t.graft()
		}
	}
}

func (t *tree) graft() { t.ring.Route(t.topic, &graft{t.backlog.digest()}) }

// adopt takes or keeps a child.
func (t *tree) adopt(p pastry.Peer, g *graft) {
	t.children = slices.DeleteFunc(t.children, func(c child) bool { return c.Peer == p })
	t.children = append(t.children, child{p, t.ring.Env().Now() + childLife})
	a := &adoption{Topic: t.topic, Rooted: t.rooted, Differs: g.Digest != t.backlog.digest()}
	if a.Differs {
		a.Recent = t.backlog.ids()
	}
	t.ring.Send(p, a)
}

// attach notes who took this node's graft, and passes on the news that the root is reached.
func (t *tree) attach(parent pastry.Peer, rooted bool) {
	t.parent = parent
	if t.rooted || !rooted {
		return
	}
	t.rooted = true
	for _, c := range t.children {
		t.ring.Send(c.Peer, &adoption{Topic: t.topic, Rooted: true})
	}
	for _, w := range t.waiting {
		w.end("")
	}
	t.waiting = nil
}
