package kademlia

import (
	"cmp"
	"slices"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// lookup finds the live node closest to a key and has it answer. With replicas, any of that many
// closest will do, and it takes the one with the shortest round trip. It makes one attempt,
// since a walk already tries every way that it hears of.
type lookup struct {
	*walk
	request  control.Request
	claiming bool
	owner    *candidate // who has accepted the claim
}

func (n *node) lookup(r control.Request) {
	l := &lookup{walk: n.newWalk(r.Key, machine.Lookup), request: r}
	l.start(l.next)
}

func (l *lookup) next() {
	if l.claiming {
		return
	}
	replicas := max(1, l.request.Replicas)
	explored := l.explore(max(beta, replicas), doPeers)
	owners, sure := l.owners(replicas)
	switch {
	case l.overdue():
		l.ended = true
		l.n.env.Emit(control.Event{Is: control.IsDone, Op: l.request.Op, Attempts: 1, Error: "the walk ran out of time"})
	case !explored || !sure:
	case len(owners) < replicas || closer(&l.key, &l.n.self.id, &owners[replicas-1].id):
		l.n.env.Emit(control.Event{Is: control.IsReached, Op: l.request.Op})
		l.finish(nil)
	case slices.Contains(owners, l.owner):
		l.finish(l.owner)
	default:
		l.claim(slices.MinFunc(owners, func(a, b *candidate) int { return cmp.Compare(l.n.patience(a.peer), l.n.patience(b.peer)) }))
	}
}

// owners returns the closest peers that answered. It is sure of them only when no closer peer is
// pending: a slow owner is still the owner.
func (l *lookup) owners(count int) (owners []*candidate, sure bool) {
	for _, c := range l.seen {
		switch {
		case len(owners) == count:
			return owners, true
		case c.failed:
		case !c.answered:
			return nil, false
		default:
			owners = append(owners, c)
		}
	}
	return owners, true
}

// claim asks c to answer. It may refuse, as a joiner does, or name a closer peer; the walk then goes on.
func (l *lookup) claim(c *candidate) {
	l.claiming = true
	l.ask(c, &request{Do: doClaim, Op: l.request.Op}, func(a *answer) {
		l.claiming = false
		if c.failed = a == nil || !a.Accepted; !c.failed {
			l.owner = c
		}
	})
}

// finish reports the answer of owner, or of this node if nil. The path is the chain of referrals.
func (l *lookup) finish(owner *candidate) {
	l.ended = true
	var path []control.Addr
	for c := owner; c != nil; c = c.via {
		path = append(path, c.addr)
	}
	path = append(path, l.n.self.addr)
	slices.Reverse(path)
	l.n.env.Emit(control.Event{
		Is: control.IsDone, Op: l.request.Op, Answer: path[len(path)-1], Path: path, Attempts: 1, Took: l.took(),
	})
}
