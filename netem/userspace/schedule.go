//go:build linux

package userspace

import (
	"math/bits"
	"sync"
	"time"
)

// maxInFlight bounds the memory that packets on their way may take. It holds 10 Gbit/s for 200 ms.
const maxInFlight = 512 << 20

// packet is a frame on its way to a node.
type packet struct {
	to    int
	frame frame
}

// arrival is a packet's place in the schedule. Packets that are due together keep their order.
type arrival struct {
	at     time.Duration
	serial uint64
	packet *packet
}

func (a arrival) before(b arrival) bool { return a.at < b.at || a.at == b.at && a.serial < b.serial }

// schedule holds the packets on their way, in a heap with four children to a parent.
type schedule struct {
	heap   []arrival
	serial uint64
	bytes  int
	spare  [18]sync.Pool // of packets, by the logarithm of their capacity
}

func sizeClass(bytes int) int { return bits.Len(uint(max(bytes, 128) - 1)) }

// next returns when the first packet is due.
func (s *schedule) next() time.Duration {
	if len(s.heap) == 0 {
		return never
	}
	return s.heap[0].at
}

// add schedules a copy of a frame and returns it, or nil if the schedule is full.
func (s *schedule) add(at time.Duration, to int, f frame) frame {
	class := sizeClass(len(f))
	if s.bytes+1<<class > maxInFlight {
		return nil
	}
	s.bytes += 1 << class
	p, ok := s.spare[class].Get().(*packet)
	if !ok {
		p = &packet{frame: make(frame, 1<<class)}
	}
	p.to, p.frame = to, append(p.frame[:0], f...)

	s.serial++
	a, i := arrival{at, s.serial, p}, len(s.heap)
	s.heap = append(s.heap, a)
	for ; i > 0 && a.before(s.heap[(i-1)/4]); i = (i - 1) / 4 {
		s.heap[i] = s.heap[(i-1)/4]
	}
	s.heap[i] = a
	return p.frame
}

// pop removes the first arrival, whose packet the caller must recycle.
func (s *schedule) pop() arrival {
	first, n := s.heap[0], len(s.heap)-1
	last, i := s.heap[n], 0
	for 4*i+1 < n {
		least := 4*i + 1
		for child := least + 1; child < min(4*i+5, n); child++ {
			if s.heap[child].before(s.heap[least]) {
				least = child
			}
		}
		if !s.heap[least].before(last) {
			break
		}
		s.heap[i], i = s.heap[least], least
	}
	s.heap[i] = last
	s.heap[n] = arrival{}
	s.heap = s.heap[:n]
	return first
}

func (s *schedule) recycle(p *packet) {
	s.bytes -= cap(p.frame)
	s.spare[sizeClass(cap(p.frame))].Put(p)
}
