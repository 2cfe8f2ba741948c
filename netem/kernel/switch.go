//go:build linux

// Package kernel carries packets between veth pairs, and has Linux's netem shape them.
//
// All of it lives in a network namespace of its own. There nftables looks up each packet's route,
// and passes it through the queues that the route names, one for each stage:
//
//	node -> uplink -> cuts -> rate -> downlink -> jitter -> link -> trim -> node
//
// Links that need the same treatment at a stage share its queue, so the queues follow the distinct
// profiles and not the pairs. Nothing is bridged or routed: no ARP, no TTL spent, no ICMP errors.
package kernel

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/netem/internal/nic"
)

// MaxNodes bounds a lab, because the kernel holds a route for each pair.
const MaxNodes = 1000

// Switch is the kernel back end.
type Switch struct {
	addrs []netip.Addr
	ports []port
	space *space

	mu      sync.Mutex // taken after a port's
	closed  bool       // written under mu and every port's lock
	rules   *rules
	queues  *queues
	model   *netem.Model // nil before the first one is installed
	routes  []route      // for each pair
	uplinks []queueID
	dropped map[int]uint64 // by each device, as last reported
}

var _ netem.Backend = (*Switch)(nil)

// New installs a model, with no node attached. Node i has the address addrs[i].
// The seed is not used: the kernel makes its own random choices.
func New(m *netem.Model, addrs []netip.Addr, _ uint64) (*Switch, error) {
	if _, err := nic.Index(m, addrs); err != nil {
		return nil, err
	}
	if len(addrs) > MaxNodes {
		return nil, fmt.Errorf("netem links take at most %d nodes, not %d: use userspace links", MaxNodes, len(addrs))
	}
	space, err := newSpace()
	if err != nil {
		return nil, err
	}
	s := &Switch{
		addrs:   slices.Clone(addrs),
		ports:   make([]port, len(addrs)),
		space:   space,
		routes:  make([]route, len(addrs)*len(addrs)),
		uplinks: make([]queueID, len(addrs)),
	}
	if err := s.install(m); err != nil {
		space.close()
		return nil, err
	}
	return s, nil
}

func (s *Switch) install(m *netem.Model) (err error) {
	if s.rules, err = newRules(s.space, s.addrs); err != nil {
		return err
	}
	s.queues = newQueues(s.space, s.rules)
	for node := range s.uplinks {
		if rate := m.Access(node).Uplink; rate > 0 {
			s.uplinks[node] = s.queues.find(queue{stage: uplinkStage, rate: rate, owner: node})
			s.queues.hold(s.uplinks[node], 1)
		}
	}
	return s.SetModel(m)
}

// SetModel implements netem.Backend. The change is one nftables transaction, so it takes hold at
// one moment; after an error the old model still holds.
func (s *Switch) SetModel(m *netem.Model) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return os.ErrClosed
	}
	if err := s.queues.retire(); err != nil {
		return err
	}
	p, err := s.plan(m)
	if err == nil {
		err = s.queues.build()
	}
	if err == nil {
		err = s.rules.apply(p, s.model != nil)
	}
	if err != nil {
		s.queues.abandon()
		return err
	}
	for _, c := range p.changes {
		old := &s.routes[c.from*len(s.addrs)+c.to]
		for i, id := range c.route.queues {
			s.queues.hold(id, 1)
			s.queues.hold(old.queues[i], -1)
		}
		*old = c.route
	}
	s.model = m
	return nil
}

// Stats implements netem.Backend. The kernel does not say how late its timers are, so the
// lateness is zero, and only a probe shows how true the links are.
func (s *Switch) Stats() netem.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return netem.Stats{}
	}
	stats := netem.Stats{Packets: s.rules.packets()}
	if devices, err := s.space.links.LinkList(); err == nil {
		dropped := map[int]uint64{}
		for _, device := range devices {
			if a := device.Attrs(); a.Statistics != nil {
				// Both ends of a pair count each drop, so a loop's are taken from one end only.
				dropped[a.Index] = a.Statistics.RxDropped
				if node := a.Index - int(portIndex(0)); node >= 0 && node < len(s.ports) {
					dropped[a.Index] += a.Statistics.TxDropped
				}
				stats.Dropped += dropped[a.Index] - min(s.dropped[a.Index], dropped[a.Index])
			}
		}
		s.dropped = dropped
	}
	return stats
}

// Close implements netem.Backend. The links stop at once, and the kernel removes the devices a moment later.
func (s *Switch) Close() error {
	for i := range s.ports {
		s.ports[i].Lock()
		defer s.ports[i].Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	defer s.space.close()
	s.space.tables.DelTable(table)
	return s.space.commit()
}

// Queues returns how many netem and token-bucket qdiscs the switch holds.
func (s *Switch) Queues() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queues.byID)
}
