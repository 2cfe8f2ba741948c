package pastry

import (
	"cmp"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	seekEvery = 500 * time.Millisecond
	// A joiner turns to multicast after this many rounds: when no contact answers, when those that do
	// know no ring either, and when they are about to join one.
	roundsIfSilent, roundsIfSeeking, roundsIfJoining = 2, 12, 60
	// foundAfter is how many multicasts at the hop limit go unanswered before a joiner founds a ring.
	// One that was given no contact expects to be the first, and sends only foundFirstAfter.
	foundAfter, foundFirstAfter = 6, 2
	// rivalFor is how long a joiner leaves the founding to one with a lower id that it has heard seeking.
	rivalFor    = 4 * seekEvery
	maxContacts = 12

	descentSteps = 5
	descentPings = 8
	admitWithin  = 3 * time.Second
)

// joining takes a node from knowing a few addresses to being admitted beside its id.
type joining struct {
	n        *node
	given    []control.Addr
	contacts []control.Addr // those given, and members heard of since
	first    bool           // it was given no contact
	epoch    int            // grows with each step, so that the timers of earlier ones do nothing
	attempts int

	rounds, patience int
	multicasts       int
	rivalUntil       time.Duration

	gateway Entry // the member that it is asking
	nearest Entry // the nearest member that it has found
	steps   int
	sent    bool // a join has been sent, so what is measured from now on goes in the table
}

func (n *node) startJoin(contacts []control.Addr) {
	n.joining = &joining{n: n, given: contacts, first: len(contacts) == 0}
	for _, addr := range contacts {
		n.joining.addContact(addr)
	}
	n.joining.restart()
}

func (j *joining) addContact(addr control.Addr) {
	if addr == j.n.self.Addr || slices.Contains(j.contacts, addr) {
		return
	}
	if len(j.contacts) == maxContacts {
		j.contacts = slices.Delete(j.contacts, 0, 1)
	}
	j.contacts = append(j.contacts, addr)
}

// then does f after d, unless the join has moved on.
func (j *joining) then(d time.Duration, f func()) {
	j.epoch++
	epoch := j.epoch
	j.n.after(d, func() {
		if j.epoch == epoch && j.n.phase < Joining {
			f()
		}
	})
}

func (j *joining) restart() {
	j.n.phase = Seeking
	j.rounds, j.multicasts, j.patience = 0, 0, roundsIfSilent
	if known := j.n.state(0, idBits, FirstsOnly); len(known) > 0 {
		j.first = false
		for range 3 {
			j.addContact(known[j.n.env.Rand().IntN(len(known))].Addr)
		}
	}
	j.seek()
}

// seek looks for a member of a ring, among the contacts and then by expanding-ring multicast.
func (j *joining) seek() {
	n := j.n
	for _, addr := range j.contacts {
		n.ping(addr, machine.Join)
	}
	if j.rounds++; j.first || j.rounds > j.patience {
		ttl, enough := hopLimit, foundFirstAfter
		if !j.first {
			ttl, enough = searchTTLs[min(j.multicasts, len(searchTTLs)-1)], len(searchTTLs)-1+foundAfter
		}
		if j.multicasts >= enough && n.env.Now() >= j.rivalUntil {
			n.becomeReady()
			return
		}
		j.multicasts++
		n.env.Multicast(ttl, &Search{Header: n.header(machine.Join), Stamp: n.stamp()})
	}
	j.then(seekEvery, j.seek)
}

func (j *joining) onPong(from control.Addr, m *Pong, rtt uint32) {
	n := j.n
	switch {
	case from != m.From.Addr || n.phase >= Joining:
	case m.Phase == Seeking:
		j.patience = max(j.patience, roundsIfSeeking)
	case m.Phase != Ready:
		j.patience, j.rivalUntil = roundsIfJoining, n.env.Now()+rivalFor
	case n.phase == Seeking:
		n.phase, j.first = Asking, false
		j.nearest = m.From.at(n.distance(from, rtt))
		j.gateway = Entry{}
		j.descend()
	case !j.sent && rtt < j.nearest.RTT && n.proximity == byPing:
		j.nearest = m.From.at(rtt)
	}
}

// descend moves to the nearest member found and asks whom that knows, for as long as this gains much.
// A retry skips it, so as to start from somewhere else.
func (j *joining) descend() {
	gained := j.gateway.Addr == 0 || j.nearest.RTT < j.gateway.RTT-j.gateway.RTT/4
	j.gateway = j.nearest
	if j.steps++; !gained || j.steps > descentSteps || j.attempts > 0 {
		j.request()
		return
	}
	j.n.send(j.gateway.Addr, j.n.question(machine.Join, 0, idBits, WithNeighbours|FirstsOnly))
	j.then(hopTimeout(j.gateway.RTT), j.descend)
}

// sample measures whom the gateway knows. Those as far from it as this node is may be near this node.
func (j *joining) sample(entries []Entry) {
	n := j.n
	entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Addr == 0 || e.Addr == n.self.Addr })
	if n.proximity == byModel {
		for _, e := range entries {
			if e.RTT = n.distance(e.Addr, 0); e.RTT < j.nearest.RTT {
				j.nearest = e
			}
		}
		j.descend()
		return
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(apart(a.RTT, j.gateway.RTT), apart(b.RTT, j.gateway.RTT)), cmp.Compare(a.Addr, b.Addr))
	})
	entries = slices.Compact(entries)
	for _, e := range entries[:min(descentPings, len(entries))] {
		n.ping(e.Addr, machine.Join)
	}
	j.then(roundTrip(j.gateway.RTT), j.descend) // a later answer is from a farther node
}

// request has the gateway route a join to this node's id.
func (j *joining) request() {
	n := j.n
	j.sent = true
	n.env.Send(j.gateway.Addr, &Route{
		Header: n.header(machine.Join), Purpose: ToJoin, Key: n.self.ID, Source: n.self,
		Attempt: uint8(min(j.attempts, maxAttempts)), Path: []control.Addr{n.self.Addr},
	})
	j.addContact(j.gateway.Addr)
	j.attempts++
	j.then(admitWithin+time.Duration(min(j.attempts-1, 10))*time.Second, j.restart)
}

// contribute gives a joiner this node's share of its state: the i-th node on the path gives row i, or
// with a better kind of join all that can be of use; and the first gives its neighbourhood.
func (n *node) contribute(m *Route) {
	hop, last := max(0, len(m.Path)-2), m.Source.ID.shared(n.self.ID, n.b)
	first, parts := 0, WithNeighbours
	if n.join == joinRow || n.join == joinFull && n.proximity == byPing { // the second stage finds better for fewer pings
		first = min(hop, last)
	}
	if hop > 0 && n.join != joinPath {
		parts = 0
	}
	n.env.Send(m.Source.Addr, &State{Header: n.header(machine.Join), Entries: n.state(first, last, parts)})
}

// admit lets a joiner in at the end of its route. Only one at a time gets into the gap on each side:
// two that were let in together could each become ready without having heard of the other.
func (n *node) admit(t *transit) {
	joiner := t.route.Source
	if joiner.ID == n.self.ID || joiner.Addr == n.self.Addr {
		return
	}
	above := joiner.ID.above(n.self.ID)
	busy := slices.ContainsFunc(n.probes, func(p *probe) bool {
		return p.admit && p.Addr != joiner.Addr && p.ID.above(n.self.ID) == above
	})
	if next := n.leaves.next(above); next != nil && !next.ready && next.Addr != joiner.Addr {
		busy = true
		if n.env.Now()-next.heard > admitWithin {
			n.check(probe{Entry: next.Entry})
		}
	}
	if !busy {
		n.greet(probe{Entry: joiner.at(0), cause: machine.Join, informant: t.route.firstHop(), admit: true, firstHand: true})
	} else if !slices.ContainsFunc(n.held, func(h *transit) bool { return h.route.Purpose == ToJoin && h.route.Source == joiner }) {
		n.hold(t)
	}
}

// finishJoin is called when every node that belongs in the leaf set has answered or been given up.
func (n *node) finishJoin() {
	if len(n.leaves.all) == 0 {
		n.joining.restart()
		return
	}
	if n.routing == secure {
		n.confirmPlace(n.joining.given)
	}
	n.becomeReady()
	n.improve(machine.Join)
}

func (n *node) becomeReady() {
	n.phase, n.joining, n.confirmed = Ready, nil, n.env.Now()
	n.env.Emit(control.Event{Is: control.IsReady})
	n.leavesChanged()
	n.keepUp()
}
