//go:build linux

package kernel

import (
	"fmt"
	"math"
	"time"

	"github.com/proofbox/proofbox/netem"
)

// stage is one thing that may be done to a packet.
type stage int

// The stages of a route, in order; then the uplink, which comes before a packet has a route.
const (
	rateStage stage = iota
	downlinkStage
	jitterStage
	linkStage // whole steps of delay, with loss, corruption and reordering
	trimStage // the rest of the delay
	uplinkStage
	routeStages = uplinkStage
)

func (s stage) String() string {
	return [...]string{"rate", "down", "jitter", "link", "trim", "up"}[s]
}

const (
	// Delays are made of steps and grains, so that 100 queues for each serve any matrix up to 200 ms.
	step, grain = 2 * time.Millisecond, 20 * time.Microsecond

	// A queue that keeps order holds each packet behind the one before, whichever link that was on.
	// So links with jitter are dealt over this many queues: up to 64 nodes, each has its own.
	jitterQueues = 4096

	// What netem can hold in 32 bits.
	maxDelay, maxJitter = 270 * time.Second, 2 * time.Second

	// chances is the denominator of a route's share of duplicates.
	chances = 1_000_000
)

// route is how one directed pair's packets are treated. It is the value of an nftables map.
type route struct {
	queues    [routeStages]queueID // 0 to skip a stage
	duplicate uint32
	hops      uint32
}

// plan is what must change in nftables for a new model to hold.
type plan struct {
	changes    []change
	cuts       []string // for each sender, a byte for each receiver: 1 if the link is cut
	duplicates map[uint32]bool
}

type change struct {
	from, to int
	route    route
}

func (s *Switch) plan(m *netem.Model) (*plan, error) {
	p := &plan{duplicates: map[uint32]bool{}}
	nodes := len(s.addrs)
	cuts := make([]byte, nodes)
	for from := range nodes {
		clear(cuts)
		cuts[from] = 1 // if all else is, so that nodes that are cut off look alike
		for to := range nodes {
			if to == from {
				continue
			}
			l := m.Link(from, to)
			if l.Dead() {
				cuts[to] = 1
			} else {
				cuts[from] = 0
			}
			r := s.routes[from*nodes+to]
			if s.model == nil || s.model.Link(from, to).Profile != l.Profile {
				if l.Delay > maxDelay || l.Jitter > maxJitter {
					return nil, fmt.Errorf("netem takes a delay up to %v and jitter up to %v, not %v and %v: use userspace links", maxDelay, maxJitter, l.Delay, l.Jitter)
				}
				r = s.route(l, from*nodes+to, to, m.Access(to).Downlink)
				p.changes = append(p.changes, change{from, to, r})
			}
			if r.duplicate > 0 {
				p.duplicates[r.duplicate] = true
			}
		}
		p.cuts = append(p.cuts, string(cuts))
	}
	return p, nil
}

// route spreads a link's profile over the stages.
func (s *Switch) route(l netem.Link, pair, to int, downlink int64) route {
	r := route{duplicate: uint32(math.Round(l.Duplicate * chances)), hops: uint32(min(max(l.Hops, 0), maxTTL+1))}
	through := func(q queue) {
		if q != (queue{stage: q.stage, owner: q.owner}) {
			r.queues[q.stage] = s.queues.find(q)
		}
	}
	through(queue{stage: rateStage, rate: l.Rate, owner: pair})
	through(queue{stage: downlinkStage, rate: downlink, owner: to})

	link := queue{stage: linkStage, delay: l.Delay.Round(grain), loss: l.Loss, corrupt: l.Corrupt, reorder: l.Reorder}
	if l.Reorder > 0 {
		link.jitter = l.Jitter
	} else if l.Jitter > 0 {
		mean := min(l.Jitter.Round(grain), link.delay)
		through(queue{stage: jitterStage, delay: mean, jitter: l.Jitter, owner: pair % jitterQueues})
		link.delay -= mean
	}
	// A reordered packet skips only its link queue, which must then hold nearly all of the delay.
	if l.Reorder == 0 || link.delay >= 10*step {
		through(queue{stage: trimStage, delay: link.delay % step})
		link.delay = link.delay.Truncate(step)
	}
	through(link)
	return r
}
