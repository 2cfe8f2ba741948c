//go:build linux

package userspace

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/proofbox/proofbox/netem"
)

// A round reads at most maxBurst packets from a node and delivers at most maxDeliveries,
// so that neither one node nor one direction holds up the rest.
const maxBurst, maxDeliveries = 32, 256

// loop moves packets until the switch is closed.
func (s *Switch) loop() {
	defer close(s.done)
	buffer := make(frame, maxFrame)
	s.mu.Lock()
	defer s.mu.Unlock()
	for round := uint64(1); !s.closed; round++ {
		sleep := s.poller.prepare(s.schedule.next())
		s.mu.Unlock()
		events := s.poller.wait(sleep)
		s.mu.Lock()
		woke := s.poller.now()
		for _, e := range events {
			if e.Fd != timerEvent && s.ports[e.Fd] != nil {
				s.take(int(e.Fd), round, woke, buffer)
			}
		}
		s.deliver()
	}
}

// take reads what a node has sent. Most nodes have one packet waiting, and a read that finds
// nothing costs nearly as much as one that does; so only a node that keeps sending is read again.
func (s *Switch) take(from int, round uint64, woke time.Duration, buffer frame) {
	p := s.ports[from]
	if p.round+1 == round {
		p.burst = min(max(2*p.burst, 1), maxBurst)
	} else {
		p.burst = 1
	}
	for i := range p.burst {
		n, errno := p.transfer(unix.SYS_READ, buffer)
		if errno == unix.EBADFD { // someone in the node has deleted the device
			s.poller.remove(p.fd)
		}
		if errno != 0 {
			return
		}
		p.taken.Add(1)
		sent := woke // the first packet was there by then
		if i > 0 {
			sent = s.poller.now()
		}
		s.route(sent, from, buffer[:min(n, len(buffer))])
	}
	p.round = round
}

// route schedules a frame's arrivals.
func (s *Switch) route(sent time.Duration, from int, f frame) {
	if !f.isIPv4() || f.source() != s.addrs[from].As4() || f.protocol() == unix.IPPROTO_IGMP {
		return
	}
	s.sent = max(s.sent, sent)
	if f.isMulticast() {
		s.packets++
		s.shaper.Multicast(s.sent, from, f.ttl(), f.size(), func(to int, fate netem.Fate) { s.dispatch(to, f, fate) })
		return
	}
	to, known := s.nodeAt[f.destination()]
	if !known {
		return
	}
	send := func(f frame) {
		s.packets++
		s.dispatch(to, f, s.shaper.Send(s.sent, from, to, f.size()))
	}
	if f.isBatch() && !s.shaper.OnlyDelays(from, to) {
		f.split(send)
	} else {
		send(f)
	}
}

func (s *Switch) dispatch(to int, f frame, fate netem.Fate) {
	for _, at := range fate.At[:fate.Copies] {
		kept := s.schedule.add(at, to, f)
		if kept == nil {
			s.dropped++
		} else if fate.Corrupt {
			kept.corrupt(s.random)
		}
	}
}

// deliver hands over the packets that are due.
func (s *Switch) deliver() {
	for range maxDeliveries {
		late := s.poller.now() - s.schedule.next()
		if late < 0 {
			return
		}
		packet := s.schedule.pop()
		if p := s.ports[packet.to]; p != nil {
			s.late.add(late)
			// Other failures are the packet's or the node's own: a damaged header, an interface that is down.
			if _, errno := p.transfer(unix.SYS_WRITE, packet.frame); errno == unix.ENOMEM || errno == unix.ENOBUFS || errno == unix.EAGAIN {
				s.dropped++
			}
		}
		s.schedule.recycle(packet)
	}
}
