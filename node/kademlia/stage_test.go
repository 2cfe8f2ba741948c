package kademlia

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const stageRTT = 100 * time.Millisecond

// stage is one real node among scripted peers, each of which knows every other and answers after
// stageRTT. Whole overlays are tested in tests/dht.
type stage struct {
	machine.Env // the methods that a node has no use for are left nil
	node        *node
	cast        peers
	silent      map[control.Addr]bool
	script      func(p peer, r *request, a *answer) *answer // may change an answer, or withhold it
	holders     peers
	events      []control.Event
	requests    map[uint32]task

	now    time.Duration
	timers []timer
	random *rand.Rand
}

type timer struct {
	at time.Duration
	f  func()
}

func randomPeer(random *rand.Rand, addr int) peer {
	return peer{control.ID{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}, control.Addr(addr)}
}

func given(t testing.TB, text string) (o control.Options) {
	t.Helper()
	if err := json.Unmarshal([]byte("{"+text+"}"), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

// newStage makes an overlay of size nodes, of which the real one knows nobody yet.
func newStage(t testing.TB, size int, options string) *stage {
	t.Helper()
	s := &stage{silent: map[control.Addr]bool{}, requests: map[uint32]task{}, random: rand.New(rand.NewPCG(1, uint64(size)))}
	for addr := 2; addr <= size; addr++ {
		s.cast = append(s.cast, randomPeer(s.random, addr))
	}
	self := randomPeer(s.random, 1)
	m, err := start(s, control.Start{Self: control.Peer{ID: self.id, Addr: self.addr}, Options: given(t, options)})
	if err != nil {
		t.Fatal(err)
	}
	s.node = m.(*node)
	return s
}

// introduce fills the node's table, as earlier answers would have.
func (s *stage) introduce(ps peers) *stage {
	for _, p := range ps {
		s.node.table.add(p, s.now, stageRTT)
		s.node.pace.note(stageRTT)
	}
	return s
}

// hush cancels the node's own upkeep, so that a test sees one operation alone.
func (s *stage) hush() *stage {
	s.timers = nil
	s.node.upkeep.refreshing, s.node.upkeep.checking = true, true
	return s
}

func (s *stage) closest(key control.ID) peers {
	return slices.SortedFunc(slices.Values(s.cast), func(a, b peer) int { return control.XOR.Closer(key, a.id, b.id) })
}

func (s *stage) Now() time.Duration             { return s.now }
func (s *stage) Rand() *rand.Rand               { return s.random }
func (s *stage) Emit(e control.Event)           { s.events = append(s.events, e) }
func (s *stage) Changed()                       {}
func (s *stage) Multicast(int, machine.Message) {}

func (s *stage) After(d time.Duration, f func()) { s.timers = append(s.timers, timer{s.now + d, f}) }

func (s *stage) Send(to control.Addr, m machine.Message) {
	r, ok := m.(*request)
	if !ok {
		return
	}
	s.requests[r.Nonce] = r.Do
	i := slices.IndexFunc(s.cast, func(p peer) bool { return p.addr == to })
	if i < 0 || s.silent[to] {
		return
	}
	p := s.cast[i]
	a := &answer{Nonce: r.Nonce, From: p.id, Accepted: true, Peers: s.closest(r.Key)[:min(int(r.Want), len(s.cast))]}
	if s.script != nil {
		if a = s.script(p, r, a); a == nil {
			return
		}
	}
	if r.Do == doPut && !slices.Contains(s.holders, p) {
		s.holders = append(s.holders, p)
	}
	s.After(stageRTT, func() { s.node.Receive(to, a) })
}

func (s *stage) run(d time.Duration) {
	for end := s.now + d; ; {
		next := -1
		for i, t := range s.timers {
			if t.at <= end && (next < 0 || t.at < s.timers[next].at) {
				next = i
			}
		}
		if next < 0 {
			s.now = end
			return
		}
		t := s.timers[next]
		s.timers = slices.Delete(s.timers, next, next+1)
		s.now = t.at
		t.f()
	}
}

func (s *stage) emitted(kind control.Kind) (events []control.Event) {
	for _, e := range s.events {
		if e.Is == kind {
			events = append(events, e)
		}
	}
	return events
}

// provide plays one provide to its end, and checks what must hold of every one.
func (s *stage) provide(t testing.TB, key control.ID, strategy string) (done, finished control.Event) {
	t.Helper()
	s.hush().events = nil
	if err := s.node.Handle(control.Request{Do: control.DoProvide, Op: 7, Key: key, Strategy: strategy}); err != nil {
		t.Fatal(err)
	}
	s.run(time.Minute)
	if len(s.events) != 2 || s.events[0].Is != control.IsDone || s.events[1].Is != control.IsFinished {
		t.Fatalf("within a minute want one done and then one finished, got %+v", s.events)
	}
	if s.events[1].RPCs != len(s.requests) {
		t.Errorf("reported %d requests, and sent %d", s.events[1].RPCs, len(s.requests))
	}
	return s.events[0], s.events[1]
}

// holding counts how many of ps hold the record.
func (s *stage) holding(ps peers) (n int) {
	for _, p := range ps {
		if slices.Contains(s.holders, p) {
			n++
		}
	}
	return n
}

func (s *stage) silence(ps ...peer) {
	for _, p := range ps {
		s.silent[p.addr] = true
	}
}
