package pastry

import (
	"fmt"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	// lookupFor is how long a source waits in all. An answer to an early attempt counts until then.
	lookupFor = 30 * time.Second
	// retryAfter is the longest wait between attempts; many attempts follow each other faster.
	retryAfter  = 3 * time.Second
	maxAttempts = 255
)

// lookup is a search for a key's owner, at its source.
type lookup struct {
	route    Route
	began    time.Duration
	attempts int // made so far
	allowed  int
	tried    []control.Addr // first hops
	proof    *proof         // under secure routing
}

func (n *node) lookUp(r control.Request) error {
	if r.Replicas > n.maxReplicas() {
		return fmt.Errorf("%d replicas need a leaf set of %d, not %d", r.Replicas, 2*(r.Replicas-1), n.leafSet)
	}
	l := n.newLookup(Route{Purpose: ToLookUp, Key: IDOf(r.Key), Op: r.Op, Replicas: uint8(max(1, r.Replicas))})
	l.allowed = min(max(1, r.Attempts), maxAttempts)
	if n.routing == secure {
		n.prove(l)
	} else {
		n.attempt(l)
	}
	n.proceed()
	return nil
}

func (n *node) newLookup(m Route) *lookup {
	m.Source, m.Nonce = n.self, n.env.Rand().Uint64()
	l := &lookup{route: m, began: n.env.Now()}
	if n.lookups == nil {
		n.lookups = map[uint64]*lookup{}
	}
	n.lookups[m.Nonce] = l
	return l
}

// meanwhile calls f after d, unless the lookup has ended.
func (n *node) meanwhile(l *lookup, d time.Duration, f func(*lookup)) {
	nonce := l.route.Nonce
	n.after(d, func() {
		if l := n.lookups[nonce]; l != nil {
			f(l)
		}
	})
}

func (n *node) attempt(l *lookup) {
	if l.attempts+1 < l.allowed {
		n.meanwhile(l, min(retryAfter, lookupFor/time.Duration(l.allowed+1)), n.attempt)
	} else {
		n.meanwhile(l, max(0, l.began+lookupFor-n.env.Now()), n.abandon)
	}
	n.launch(l)
}

// launch sends one attempt on its way, by another first hop than the earlier ones if routing may vary.
func (n *node) launch(l *lookup) {
	l.route.Attempt = uint8(l.attempts)
	l.attempts++
	t := n.start(l.route)
	t.avoid = l.tried
	n.advance(t)
	if l.attempts < l.allowed {
		l.tried = append(l.tried, t.went)
	}
}

// answer tells the source of a lookup that this node owns the key.
func (n *node) answer(m *Route) {
	answer := Answer{Key: m.Key, Nonce: m.Nonce, Path: m.Path, Rare: m.Marks&Rare != 0}
	if n.repeated(deed{m.Key, m.Nonce, m.Source.Addr, m.Attempt, m.Marks&Proven != 0}) {
		return // another copy has been answered
	}
	if m.Marks&Proven != 0 {
		answer.Signature = n.env.Sign(Claim(m.Key, n.self.ID, m.Nonce))
	}
	certify := m.Marks&Proven != 0 || m.Purpose == ToLocate
	if certify {
		answer.Leaves = n.leaves.members()
	}
	if m.Purpose == ToLookUp {
		n.env.Emit(control.Event{Is: control.IsReached, Op: m.Op})
	}
	if m.Source == n.self {
		if l := n.lookups[m.Nonce]; l != nil && l.route.Key == m.Key {
			answer.From = n.self
			n.accept(l, &answer)
		}
		return
	}
	n.post(m.Source.Addr, m.firstHop(), m.cause(), func(h Header, seq uint64) Message {
		out := answer
		out.Header, out.Seq = h, seq
		if certify {
			out.Certificate = n.certificate
		}
		return &out
	})
}

func (n *node) onAnswer(from control.Addr, m *Answer) {
	n.acknowledge(from, &m.Header, m.Seq)
	switch l := n.lookups[m.Nonce]; {
	case l == nil || l.route.Key != m.Key || len(m.Leaves) > maxLeafSet || len(m.Path) > maxPath+2:
	case l.route.Purpose == ToLocate:
		n.located(l, m)
	case l.proof != nil:
		n.weigh(l, m)
	default:
		n.accept(l, m)
	}
}

func (n *node) accept(l *lookup, m *Answer) {
	n.end(l, control.Event{Answer: m.From.Addr, Path: m.Path, Rare: m.Rare})
}

func (n *node) abandon(l *lookup) { n.end(l, control.Event{Error: errNoAnswer.Error()}) }

func (n *node) end(l *lookup, e control.Event) {
	if delete(n.lookups, l.route.Nonce); len(n.lookups) == 0 {
		n.lookups = nil
	}
	if l.route.cause() == machine.Lookup {
		e.Is, e.Op, e.Attempts, e.Took = control.IsDone, l.route.Op, l.attempts, n.env.Now()-l.began
		n.env.Emit(e)
	}
}
