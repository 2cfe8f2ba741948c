package kademlia

import (
	"time"

	"github.com/proofbox/proofbox/node/control"
)

// sends is how often a request's datagram goes out within its timeout, as a reliable transport
// would repeat it. It is still one request.
const sends = 5

// call is a request that awaits its answer.
type call struct {
	to      peer // a zero id takes whoever answers at the address
	request *request
	began   time.Duration
	due     time.Duration
	sent    int
	then    func(*answer) // with nil if the peer is silent, or is not who it was said to be
}

type calls struct {
	open  map[uint32]*call
	queue []*call // by due time, so that one timer serves them all
	armed bool
}

func (n *node) call(to peer, r *request, then func(*answer)) {
	r.From = n.self.id
	for r.Nonce = n.env.Rand().Uint32(); n.calls.open[r.Nonce] != nil; {
		r.Nonce++
	}
	c := &call{to: to, request: r, began: n.env.Now(), then: then}
	n.calls.open[r.Nonce] = c
	n.transmit(c)
}

func (n *node) transmit(c *call) {
	interval := n.options.timeout / sends
	c.sent++
	c.due = n.env.Now() + interval
	n.calls.queue = append(n.calls.queue, c)
	n.env.Send(c.to.addr, c.request)
	if !n.calls.armed {
		n.calls.armed = true
		n.env.After(interval, n.chase)
	}
}

// chase repeats the calls that are due, and fails those repeated enough.
func (n *node) chase() {
	for len(n.calls.queue) > 0 {
		c := n.calls.queue[0]
		open := n.calls.open[c.request.Nonce] == c
		if wait := c.due - n.env.Now(); open && wait > 0 {
			n.env.After(wait, n.chase)
			return
		}
		n.calls.queue = n.calls.queue[1:]
		switch {
		case open && c.sent < sends:
			n.transmit(c)
		case open:
			delete(n.calls.open, c.request.Nonce)
			if e := n.table.entry(c.to); e != nil && e.heard <= c.began {
				n.evict(c.to)
			}
			c.then(nil)
		}
	}
	n.calls.queue, n.calls.armed = nil, false
}

func (n *node) answered(from control.Addr, a *answer) {
	c := n.calls.open[a.Nonce]
	if c == nil || c.to.addr != from {
		return
	}
	delete(n.calls.open, a.Nonce)
	rtt := max(1, n.env.Now()-c.began)
	if c.sent > 1 { // which datagram was answered is unknown, so it may only nudge the pace
		rtt = min(rtt, 2*n.patience(peer{}))
	}
	n.pace.note(rtt)
	impostor := c.to.id != a.From && c.to.id != control.ID{}
	if impostor && n.table.entry(c.to) != nil {
		n.evict(c.to)
	}
	n.meet(peer{a.From, from}, rtt)
	if impostor {
		a = nil
	}
	c.then(a)
}

// pace is the mean and the mean deviation of recent round trips, to all peers together.
type pace struct {
	mean, deviation time.Duration
	samples         int
}

func (p *pace) note(rtt time.Duration) {
	const memory = 64
	p.samples = min(p.samples+1, memory)
	p.deviation += ((rtt - p.mean).Abs() - p.deviation) / time.Duration(p.samples)
	p.mean += (rtt - p.mean) / time.Duration(p.samples)
}

// patience is how long a live peer can be expected to take: by its own last round trip if there
// is one, else by everyone's. A walk passes over a peer that takes longer.
func (n *node) patience(p peer) time.Duration {
	const margin = 25 * time.Millisecond // for a busy peer
	if e := n.table.entry(p); e != nil && e.rtt > 0 {
		return e.rtt + e.rtt/4 + margin
	}
	if n.pace.samples == 0 {
		return n.options.timeout / sends
	}
	return n.pace.mean + max(5*n.pace.deviation/2, n.pace.mean/4) + margin
}
