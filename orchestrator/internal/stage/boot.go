package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/sample"
	"github.com/proofbox/proofbox/orchestrator/plan"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

const (
	// The default times between start requests. A join takes about a second, so dozens are under way
	// at once. Containers go slower: nodes that wait for a core measure false round trips.
	joinEverySimulated = 20 * time.Millisecond
	joinEveryContained = 55 * time.Millisecond
	// Past evenUpTo nodes the pace grows with the overlay. At an even one, the upkeep of those that have
	// joined would cost the square of their number.
	evenUpTo = 10_000

	contacts = 3
)

// boot is the queue of nodes that wait for their start requests.
type boot struct {
	woken    bool
	queue    []int
	contacts []int // nodes that have been started
	since    map[int]time.Duration
	joinMs   []float64
}

// Wake starts the overlay, once. Faults made before it hold from the nodes' first moment.
func (s *Stage) Wake() {
	if !s.boot.woken {
		s.boot.woken = true
		s.Boot(s.Roster.Where(func(node int) bool { return s.Memory.Nodes[node].Life != roster.Unborn }))
	}
}

// Boot has nodes join one after another, at their group's pace.
func (s *Stage) Boot(nodes []int) {
	idle := len(s.boot.queue) == 0
	for _, node := range nodes {
		if s.startable(node) {
			s.boot.queue = append(s.boot.queue, node)
		}
	}
	if idle && len(s.boot.queue) > 0 {
		s.bootNext(s.Now())
	}
}

func (s *Stage) bootNext(at time.Duration) {
	s.At(at, func() {
		node := s.boot.queue[0]
		s.bootNow(node)
		if s.boot.queue = s.boot.queue[1:]; len(s.boot.queue) == 0 {
			return
		}
		s.bootNext(at + JoinGap(s.Plan, node, len(s.boot.contacts)))
	})
}

// JoinGap is the time from a node's start request to the next, once so many nodes have had theirs.
func JoinGap(p *plan.Plan, node, started int) time.Duration {
	switch every := p.Group(node).JoinEvery; {
	case every != nil:
		return time.Duration(*every)
	case p.Simulated:
		return joinEverySimulated * evenUpTo / time.Duration(max(evenUpTo, started))
	}
	return joinEveryContained
}

// Booted reports whether every node has had its start request.
func (s *Stage) Booted() bool { return len(s.boot.queue) == 0 }

func (s *Stage) startable(node int) bool {
	m := &s.Memory.Nodes[node]
	return s.Judge.Nodes[node].Overlay && !m.Started && (m.Life == roster.Running || m.Life == roster.Frozen)
}

// bootNow has a node join at once.
func (s *Stage) bootNow(node int) {
	if !s.startable(node) {
		return
	}
	m := &s.Memory.Nodes[node]
	start := StartRequest(s.Roster, s.ids, node, m.Starts)
	start.Contacts = s.pickContacts(node, start.Seed)
	if m.Starts++; m.Starts == 1 {
		s.boot.contacts = append(s.boot.contacts, node)
	}
	m.Started = true
	if s.boot.since != nil {
		s.boot.since[node] = s.Now()
	}
	s.Ask(node, control.Request{Do: control.DoStart, Start: start}, &Call{
		Quit: func(bool) {},
		Hear: func(e runtime.Event) bool {
			if e.Error != "" {
				s.Fail(fmt.Errorf("node %s did not start: %s", s.Name(node), e.Error))
			}
			return true
		},
	})
	if behaviour := s.Roster.Nodes[node].Behaviour; behaviour != "" {
		s.Runtime.Send(node, control.Request{Do: control.DoSubvert, Behaviour: behaviour, Accomplices: s.Accomplices()})
	}
}

// pickContacts draws from earlier nodes whose process runs, as a list of bootstrap addresses would.
// It favours those that have joined, and knows nothing of faults in the network.
func (s *Stage) pickContacts(node int, seed uint64) (addrs []control.Addr) {
	const draws = 64
	pool := s.boot.contacts
	for _, mustBeReady := range []bool{true, false} {
		for draw := 0; draw < draws && len(pool) > 0 && len(addrs) < contacts; draw++ {
			seed = seed*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
			other := pool[(seed>>33)%uint64(len(pool))]
			addr := s.ids.Peers[other].Addr
			if other != node && s.Listens(other) && (s.Memory.Nodes[other].Ready || !mustBeReady) && !slices.Contains(addrs, addr) {
				addrs = append(addrs, addr)
			}
		}
	}
	return addrs
}

// Accomplices lists the subverted nodes, by id.
func (s *Stage) Accomplices() (peers []control.Peer) {
	for node, n := range s.Roster.Nodes {
		if n.Behaviour != "" && n.Present() {
			peers = append(peers, s.ids.Peers[node])
		}
	}
	slices.SortFunc(peers, func(a, b control.Peer) int { return a.ID.Compare(b.ID) })
	return peers
}

func (s *Stage) ready(node int, id control.ID) {
	m := &s.Memory.Nodes[node]
	if id != (control.ID{}) && s.Plan.Overlay != nil && s.Plan.Overlay.Space.Fit(id) != m.ID {
		m.ID = s.Plan.Overlay.Space.Fit(id)
		s.Judge.SetID(node, m.ID)
	}
	if !m.Ready && s.trusted != nil && s.Judge.Nodes[node].Live && !s.Judge.Nodes[node].Malicious {
		s.trusted = append(s.trusted, node)
	}
	m.Ready, s.Judge.Nodes[node].Ready = true, true
	if since, timed := s.boot.since[node]; timed {
		s.boot.joinMs = append(s.boot.joinMs, sample.Ms(s.Now()-since))
		delete(s.boot.since, node)
	}
	s.ringsChanged()
}

// TimeJoins plays f, waits for the nodes that it started to join, and gives the time that each took.
// One that is still out after Patience counts with the time so far, and is stuck.
func (s *Stage) TimeJoins(ctx context.Context, f func() error) (ms []float64, stuck []int, err error) {
	s.boot.since, s.boot.joinMs = map[int]time.Duration{}, nil
	defer func() { s.boot.since = nil }()
	if err := f(); err != nil {
		return nil, nil, err
	}
	if err := s.Run(ctx, Forever, s.Booted); err != nil {
		return nil, nil, err
	}
	err = s.Run(ctx, s.Now()+Patience, func() bool { return len(s.boot.since) == 0 })
	for node, since := range s.boot.since {
		s.boot.joinMs, stuck = append(s.boot.joinMs, sample.Ms(s.Now()-since)), append(stuck, node)
	}
	slices.Sort(stuck)
	return s.boot.joinMs, stuck, err
}

// Trusted lists the live honest nodes that have joined. The caller must not change the list.
func (s *Stage) Trusted() []int {
	if s.trusted == nil {
		s.trusted = s.Roster.Where(s.Judge.Trusted)
	}
	return s.trusted
}
