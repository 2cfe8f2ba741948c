package netem

import (
	"maps"
	"math/rand/v2"
	"time"
)

// MTU is the size of the largest IP packet that a link carries.
const MTU = 1500

// QueueBytes is how much may wait for a line of the given rate: 100 ms of traffic, and at least
// 16 full packets. What comes on top of that is lost.
func QueueBytes(rate int64) int64 { return max(rate/8/10, 16*MTU) }

// Fate is what becomes of one packet.
type Fate struct {
	Copies  int              // 0 if it is lost, 2 if it is duplicated
	At      [2]time.Duration // when each copy arrives
	Corrupt bool             // one bit is flipped in each copy, so a checksum will reject it
}

// Shaper decides the fate of packets. The same seed and calls give the same fates.
// It is not safe for concurrent use, and time must not run backwards between calls.
type Shaper struct {
	model      *Model
	random     *rand.Rand
	up, down   []line
	flights    map[pair]flight // only of links with jitter or a rate
	sweepAbove int
}

// flight is what a link remembers of the packets on it.
type flight struct {
	line line
	last time.Duration // the latest arrival
}

// line is the time at which a line with a rate will have sent all that waits for it.
type line time.Duration

// admit queues a packet, and returns when its last bit leaves; or false if the queue is full.
func (l *line) admit(now time.Duration, rate int64, size int) (time.Duration, bool) {
	start := max(now, time.Duration(*l))
	if start-now > sendTime(QueueBytes(rate), rate) {
		return 0, false
	}
	*l = line(start + sendTime(int64(size), rate))
	return time.Duration(*l), true
}

// sendTime rounds up, so that a line never exceeds its rate.
func sendTime(bytes, rate int64) time.Duration {
	return time.Duration(float64(bytes)*8e9/float64(rate)) + 1
}

const minSweep = 1024

// NewShaper returns a shaper whose random choices follow from the seed.
func NewShaper(m *Model, seed uint64) *Shaper {
	return &Shaper{
		model:      m,
		random:     rand.New(rand.NewPCG(seed, 0x6c696e6b73)),
		up:         make([]line, len(m.network.Access)),
		down:       make([]line, len(m.network.Access)),
		flights:    map[pair]flight{},
		sweepAbove: minSweep,
	}
}

// SetModel changes the faults for packets sent from now on. The network must be the same.
func (s *Shaper) SetModel(m *Model) { s.model = m }

// Sized reports whether any rate is limited. If not, Send ignores sizes.
func (s *Shaper) Sized() bool { return s.model.sized }

// Send decides the fate of an IP packet of size bytes, headers included.
func (s *Shaper) Send(now time.Duration, from, to, size int) Fate {
	if from == to {
		return Fate{Copies: 1, At: [2]time.Duration{now}}
	}
	sent, ok := s.uplink(now, from, size)
	if !ok {
		return Fate{}
	}
	return s.cross(now, sent, from, to, size)
}

// Multicast decides the fate of a multicast packet for each other node within ttl hops, and
// calls arrive for those that get it. It takes up the sender's uplink only once.
func (s *Shaper) Multicast(now time.Duration, from, ttl, size int, arrive func(to int, f Fate)) {
	sent, ok := s.uplink(now, from, size)
	if !ok {
		return
	}
	for to := range s.model.Nodes() {
		if to == from || s.model.hops(from, to) > ttl {
			continue
		}
		if f := s.cross(now, sent, from, to, size); f.Copies > 0 {
			arrive(to, f)
		}
	}
}

// OnlyDelays reports whether a link treats all packets alike, whatever their size and number,
// so that a run of them can be sent as one.
func (s *Shaper) OnlyDelays(from, to int) bool {
	var l Link
	s.model.treat(&l, from, to)
	return l.Profile == Profile{Delay: l.Delay} && s.model.Access(from).Uplink == 0 && s.model.Access(to).Downlink == 0
}

func (s *Shaper) uplink(now time.Duration, from, size int) (time.Duration, bool) {
	if rate := s.model.Access(from).Uplink; rate > 0 {
		return s.up[from].admit(now, rate, size)
	}
	return now, true
}

// cross takes a packet, which leaves its sender's uplink at sent, over the rest of its way.
func (s *Shaper) cross(now, sent time.Duration, from, to, size int) Fate {
	var l Link
	s.model.treat(&l, from, to)
	if l.Cut {
		return Fate{}
	}
	remembers := l.Rate > 0 || l.Jitter > 0
	var state flight
	if remembers {
		state = s.flights[pairOf(from, to)]
	}
	var f Fate
	if sent, ok := s.queue(&state, now, sent, l.Rate, to, size); ok && !s.chance(l.Loss) {
		f.Copies, f.Corrupt = 1, s.chance(l.Corrupt)
		if s.chance(l.Duplicate) {
			f.Copies = 2
		}
		for i := range f.Copies {
			f.At[i] = s.travel(&state, sent, &l.Profile)
		}
	}
	if remembers {
		s.remember(now, pairOf(from, to), state)
	}
	return f
}

// queue takes a packet through its link's rate and its receiver's downlink.
func (s *Shaper) queue(state *flight, now, sent time.Duration, rate int64, to, size int) (time.Duration, bool) {
	ok := true
	if rate > 0 {
		sent, ok = state.line.admit(sent, rate, size)
	}
	if downlink := s.model.Access(to).Downlink; ok && downlink > 0 {
		// The downlink is booked in the order of sending. Booked for the time of arrival, a packet
		// from afar would hold an idle line against nearer ones that are sent after it.
		var through time.Duration
		through, ok = s.down[to].admit(now, downlink, size)
		sent = max(through, sent+sendTime(int64(size), downlink))
	}
	return sent, ok
}

// travel returns when a packet arrives. As in netem, jitter is uniform either side of the delay,
// and a reordered packet overtakes others by skipping the delay.
func (s *Shaper) travel(state *flight, sent time.Duration, p *Profile) time.Duration {
	if s.chance(p.Reorder) {
		return sent
	}
	if p.Jitter == 0 {
		return sent + p.Delay
	}
	at := sent + max(0, p.Delay-p.Jitter+time.Duration(s.random.Int64N(2*int64(p.Jitter)+1)))
	if p.Reorder == 0 {
		at = max(at, state.last)
		state.last = at
	}
	return at
}

func (s *Shaper) chance(share float64) bool { return share > 0 && s.random.Float64() < share }

// remember keeps a link's state, and now and then forgets the links that have emptied.
func (s *Shaper) remember(now time.Duration, key pair, state flight) {
	s.flights[key] = state
	if len(s.flights) > s.sweepAbove {
		maps.DeleteFunc(s.flights, func(_ pair, f flight) bool { return max(f.last, time.Duration(f.line)) <= now })
		s.sweepAbove = max(minSweep, 2*len(s.flights))
	}
}
