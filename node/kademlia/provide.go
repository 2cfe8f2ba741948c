package kademlia

import (
	"fmt"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

type putState uint8

const (
	notPut putState = iota
	putting
	holding
	putFailed
)

// provision is one announcement of a key: what the two strategies share.
type provision struct {
	*walk
	op           uint64 // zero for a renewal, of which the lab hears nothing
	putsPending  int
	acknowledged int
	returned     bool
}

func (n *node) provide(r control.Request) error {
	if r.Strategy != "" && r.Strategy != "classic" && r.Strategy != "optimistic" {
		return fmt.Errorf("the strategy %q is neither classic nor optimistic", r.Strategy)
	}
	n.announce(r.Key, r.Strategy != "classic", r.Op)
	return nil
}

// announce puts this node's record on the peers closest to key, now and at every renewal.
func (n *node) announce(key control.ID, hopeful bool, op uint64) {
	p := &provision{walk: n.newWalk(key, machine.Other), op: op}
	n.provided[key] = p.began
	n.env.After(n.options.renew, func() {
		if n.provided[key] == p.began {
			n.announce(key, hopeful, 0)
		}
	})
	if size := n.networkSize(); hopeful && size > 0 {
		provideOptimistically(p, size)
	} else {
		provideClassically(p)
	}
}

func (p *provision) put(c *candidate) {
	c.put = putting
	p.putsPending++
	p.ask(c, &request{Do: doPut}, func(a *answer) {
		p.putsPending--
		if a != nil && a.Accepted || p.n.options.weak(countFailedPuts) {
			c.put, c.failed = holding, false
			p.acknowledged++
		} else {
			c.put, c.failed = putFailed, true
		}
	})
}

// report returns to the caller. A record that no peer has acknowledged is an error.
func (p *provision) report() {
	p.returned = true
	done := control.Event{Is: control.IsDone, Op: p.op, Took: p.took()}
	if p.acknowledged == 0 {
		done.Error = "no peer acknowledged the record"
	}
	p.emit(done)
}

// finish follows the end of the last put.
func (p *provision) finish() {
	p.ended = true
	if !p.returned {
		p.report()
	}
	p.emit(control.Event{Is: control.IsFinished, Op: p.op, Took: p.took(), RPCs: p.rpcs})
}

func (p *provision) emit(e control.Event) {
	if p.op != 0 {
		p.n.env.Emit(e)
	}
}
