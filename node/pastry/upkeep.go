package pastry

import (
	"math/bits"
	"time"

	"github.com/proofbox/proofbox/node/machine"
)

const (
	// tickEvery bounds how long a failure goes unnoticed when no message meets it. Each tick costs a
	// ping and a pong.
	tickEvery = 7 * time.Second
	// In ticks: how often one table entry or neighbour is probed, a row is compared with another
	// node's, and an entry of the constrained table is looked up afresh.
	checkTicks, gossipTicks, locateTicks = 4, 32, 4
	maxChecks                            = 2 // in one tick, when many entries turn out dead

	// overslept is how late a tick must be to show that the node was frozen.
	overslept = time.Second
	// lease is how long an answer from a leaf shows that the leaf set is current. A node with no leaf
	// may only have been cut off, so it looks for the lost ones again after loneLease.
	lease, loneLease = tickEvery + 4*time.Second, time.Second
)

// upkeep is the periodic work.
type upkeep struct {
	tickDue    time.Duration // zero when no tick is coming
	ticks      int
	cursor     int // the entry that was probed last
	mismatches int // beats in a row whose digest differed

	woke      time.Duration
	confirmed time.Duration // when a leaf last answered
	checking  bool          // the leaf set may be stale, and greetings are out
}

// keepUp starts the ticks, if they are wanted and not running.
func (n *node) keepUp() {
	if n.maintenance && n.phase == Ready && n.tickDue == 0 {
		n.ticks = n.env.Rand().IntN(gossipTicks / 2) // a new table needs no comparing
		n.confirmed = n.env.Now()
		n.nextTick(n.upTo(tickEvery) + 1)
	}
}

func (n *node) nextTick(d time.Duration) {
	n.tickDue = n.env.Now() + d
	n.after(d, n.tick)
}

func (n *node) tick() {
	if !n.maintenance {
		n.tickDue = 0
		return
	}
	n.nextTick(tickEvery)
	n.ticks++
	n.stirred = true
	n.relax()
	n.beat()
	n.checkEntries()
	n.lookForRings()
	if n.routing == secure && n.ticks%locateTicks == 0 {
		n.locateOne()
	}
}

// beat probes the next node up the ring, and compares leaf sets with it.
func (n *node) beat() {
	next := n.leaves.next(true)
	if next != nil {
		n.check(probe{Entry: next.Entry, beat: true})
	}
}

// beaten takes the answer to a beat. A difference that one greeting does not cure gets all the
// leaves greeted, ever more rarely.
func (n *node) beaten(next Entry, differs bool) {
	if !differs {
		n.mismatches = 0
		return
	}
	n.mismatches++
	n.greet(probe{Entry: next, cause: machine.Repair})
	if n.mismatches > 1 && bits.OnesCount(uint(n.mismatches)) == 1 {
		n.greetLeaves(machine.Repair)
	}
}

// checkEntries probes the table and the neighbourhood set in turn, faster while it finds dead entries,
// and now and then asks another node for better ones.
func (n *node) checkEntries() {
	losses := n.losses
	n.losses = 0
	checks := min(losses, maxChecks)
	if n.ticks%checkTicks == 0 {
		checks++
	}
	gossip := n.repair && (n.ticks%gossipTicks == 0 || losses > 1 && n.ticks%checkTicks == 0)
	if checks == 0 && !gossip {
		return
	}
	entries := n.constrained.collect(n.state(0, idBits, WithNeighbours), 0, idBits, false)
	if len(entries) == 0 {
		return
	}
	for range checks {
		n.cursor = (n.cursor + len(entries) - 1) % len(entries) // backwards, so that a loss skips nobody
		n.check(probe{Entry: entries[n.cursor]})
	}
	if !gossip {
		return
	}
	cause, parts := machine.Other, Part(0)
	if losses > 0 || len(n.holes) > 0 {
		cause = machine.Repair
	}
	e := entries[n.env.Rand().IntN(len(entries))]
	if n.neighbours.index(e.Addr) >= 0 {
		parts = WithNeighbours
	}
	row, _ := n.table.place(e.ID)
	n.send(e.Addr, n.question(cause, row, row, parts|FirstsOnly))
}

// noticeSleep finds from an overdue tick that the node has been frozen. The others may have given it
// up, and let new nodes in beside it.
func (n *node) noticeSleep() {
	if n.tickDue == 0 {
		return
	}
	if now := n.env.Now(); now > n.tickDue+overslept && n.woke < n.tickDue {
		n.woke = now
		// Answers from before the sleep prove nothing, so no probe may end for the lack of one. Nor may all
		// begin anew: on an overloaded machine no node would ever be given up.
		for _, p := range n.probes {
			p.tries, p.due = min(p.tries, n.triesFor(p)-briefTries), now
		}
		n.checking = false
		n.recheck()
	}
}

// current reports whether the leaf set can be relied on to answer for a key. If not, it is checked.
func (n *node) current() bool {
	if n.stale() {
		n.recheck()
	}
	return !n.checking
}

func (n *node) stale() bool {
	age := n.env.Now() - n.confirmed
	if len(n.leaves.all) == 0 {
		return age > loneLease && len(n.lost) > 0 && n.rejoins(byRemembered)
	}
	return age > lease && n.tickDue != 0
}

// recheck greets every leaf, and owns no key until all have answered or been given up.
func (n *node) recheck() {
	if n.checking {
		return
	}
	n.checking, n.stirred = true, true
	n.greetLeaves(machine.Other)
	if len(n.leaves.all) == 0 && n.rejoins(byRemembered) {
		for _, l := range n.lost[max(0, len(n.lost)-n.leaves.reach):] {
			n.greet(probe{Entry: l.Peer().at(0), firstHand: true})
		}
	}
}
