package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// A secure lookup (after Castro et al., OSDI 2002) rests on certified ids: a false root is always
// farther from the key than the true one, and a false leaf set of real accomplices is sparser than a
// true one. It goes through these stages, and ends at the first whose test the closest answer passes.
type stage int

const (
	byOneRoute  stage = iota // an ordinary route; all of a dense leaf set must vouch for the root
	byLeaves                 // a copy through each leaf; half as many must vouch, since liars will not
	byTable                  // a copy through each entry of the constrained table; the closest wins
	stagesTried              // nobody has answered
)

const (
	// sparsest is how much wider than the source's own a root's leaf set may be. Lower sends more
	// lookups on to the costly stages; higher lets more false roots through.
	sparsest = 1.2
	// stageWait is the wait for routes to end, and vouchWait for a leaf set to answer.
	stageWait, vouchWait = 2500 * time.Millisecond, 1200 * time.Millisecond
)

// proof is the evidence that a secure lookup has gathered.
type proof struct {
	stage     stage
	turn      int     // grows with each wait, so that the timers of earlier ones do nothing
	best      *Answer // the closest to the key
	canvassed bool
	vouchers  []ID
}

// prove starts an attempt.
func (n *node) prove(l *lookup) {
	l.route.Marks, l.route.Replicas = Proven, 1
	if l.proof == nil {
		l.proof = &proof{}
	}
	l.proof.stage = byOneRoute
	n.waitThen(l, stageWait, n.escalate)
	n.launch(l)
}

func (n *node) waitThen(l *lookup, d time.Duration, f func(*lookup)) {
	l.proof.turn++
	turn := l.proof.turn
	n.meanwhile(l, d, func(l *lookup) {
		if l.proof.turn == turn {
			f(l)
		}
	})
}

// escalate goes on to the next stage.
func (n *node) escalate(l *lookup) {
	p := l.proof
	switch p.stage++; {
	case p.stage == byLeaves:
		n.waitThen(l, stageWait, n.canvass)
		for _, leaf := range n.leaves.members() {
			n.pass(n.start(l.route), leaf.at(0), Constrained)
		}
	case p.stage == byTable:
		n.waitThen(l, stageWait, n.escalate)
		entries := n.constrained.collect(nil, 0, idBits, true)
		for _, e := range entries[:min(len(entries), n.leafSet)] {
			n.pass(n.start(l.route), e, Constrained)
		}
	case p.best != nil:
		n.accept(l, p.best)
	case l.attempts < l.allowed && n.env.Now()-l.began < lookupFor:
		n.prove(l)
	default:
		n.waitThen(l, max(0, l.began+lookupFor-n.env.Now()), n.abandon)
	}
}

// weigh takes an answer.
func (n *node) weigh(l *lookup, m *Answer) {
	p, key := l.proof, l.route.Key
	if p.best != nil && !m.From.ID.Closer(key, p.best.From.ID) || !n.env.Verify(n.identity(&m.Header), Claim(key, m.From.ID, m.Nonce), m.Signature) {
		return
	}
	if n.leaves.closer(key, m.From.ID) > 0 && n.leaves.covers(key) || n.self.ID.Closer(key, m.From.ID) {
		return // this node knows better
	}
	p.best, p.canvassed, p.vouchers = m, false, nil
	switch {
	case n.leaves.find(m.From) != nil && n.leaves.covers(key) || p.stage == stagesTried:
		n.accept(l, m)
	case p.stage == byOneRoute:
		n.canvass(l)
	}
}

// passes is the density test, on ids that vouch for the best answer or may do so.
func (n *node) passes(l *lookup, ids []ID) bool {
	key, half := l.route.Key, n.leafSet/2
	own := n.leaves.gap() * float64(n.leafSet) // the width of this node's leaf set
	var above, below []float64
	for _, id := range ids {
		switch d := id.distance(key).share(); {
		case !l.proof.best.From.ID.Closer(key, id):
			return false
		case l.proof.stage != byOneRoute && d > own/2:
		case id.above(key):
			above = append(above, d)
		default:
			below = append(below, d)
		}
	}
	if l.proof.stage != byOneRoute {
		return len(above)+len(below) >= half
	}
	// Half must lie on each side, or liars could choose whichever stretch of theirs is densest.
	return len(above) >= half && len(below) >= half && slices.Max(above)+slices.Max(below) <= sparsest*own
}

// canvass asks the best answer's leaves to vouch for it, if they could pass the test. A liar cannot
// pad its leaf set with honest nodes: they would send the lookup on to the true root.
func (n *node) canvass(l *lookup) {
	p := l.proof
	if p.best == nil {
		n.escalate(l)
		return
	}
	ids := make([]ID, len(p.best.Leaves))
	for i, leaf := range p.best.Leaves {
		ids[i] = leaf.ID
	}
	switch {
	case p.canvassed && n.passes(l, p.vouchers):
		n.accept(l, p.best)
	case p.canvassed || !n.passes(l, ids):
		n.escalate(l)
	default:
		p.canvassed = true
		n.waitThen(l, vouchWait, n.escalate)
		m := &Canvass{Header: n.header(machine.Lookup), Key: l.route.Key, Root: p.best.From, Nonce: l.route.Nonce, Op: l.route.Op}
		for _, leaf := range p.best.Leaves {
			if leaf == n.self {
				p.vouchers = append(p.vouchers, leaf.ID)
			} else {
				n.env.Send(leaf.Addr, m)
			}
		}
	}
}

// confirmPlace guards a joiner against having been admitted by liars, who would name no honest leaf.
// Each contact sends copies toward its id, and an honest node there greets it. One honest contact is enough.
func (n *node) confirmPlace(contacts []control.Addr) {
	for _, addr := range contacts {
		n.env.Send(addr, &Route{
			Header: n.header(machine.Join), Purpose: ToMeet, Marks: Proven,
			Key: n.self.ID, Source: n.self, Path: []control.Addr{n.self.Addr},
		})
	}
}

// scatter sends copies of a joiner's request through every other leaf.
func (n *node) scatter(m Route) {
	m.Marks = Constrained
	for i := 0; i < len(n.leaves.all); i += 2 {
		n.pass(n.start(m), n.leaves.all[i].Entry, 0)
	}
}

func (n *node) onCanvass(from control.Addr, m *Canvass) {
	if n.phase != Ready || len(n.unacked) >= maxUnacked {
		return
	}
	if n.leaves.closer(m.Key, m.Root.ID) > 0 || n.self.ID.Closer(m.Key, m.Root.ID) {
		t := n.start(Route{Purpose: ToLookUp, Marks: Proven | Constrained, Key: m.Key, Source: m.From, Nonce: m.Nonce, Op: m.Op})
		t.route.Path = []control.Addr{m.From.Addr, n.self.Addr}
		n.advance(t)
	} else if n.leaves.find(m.Root) != nil {
		n.reply(from, &m.Header, &Vouch{Header: n.header(machine.Lookup), Nonce: m.Nonce, Signature: n.env.Sign(Claim(m.Key, m.Root.ID, m.Nonce))})
	}
}

func (n *node) onVouch(m *Vouch) {
	l := n.lookups[m.Nonce]
	if l == nil || l.proof == nil || !l.proof.canvassed {
		return
	}
	p := l.proof
	if slices.Contains(p.vouchers, m.From.ID) || !slices.Contains(p.best.Leaves, m.From) ||
		!n.env.Verify(n.identity(&m.Header), Claim(l.route.Key, p.best.From.ID, m.Nonce), m.Signature) {
		return
	}
	if p.vouchers = append(p.vouchers, m.From.ID); p.stage < byTable && n.passes(l, p.vouchers) {
		n.accept(l, p.best)
	}
}
