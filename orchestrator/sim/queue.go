package sim

import (
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// happening is a datagram's arrival, or else a call on one life of a node.
type happening struct {
	message machine.Message
	call    func()
	node    int32
	life    int32
	from    control.Addr
}

// queue orders happenings by time, and those of one time by when they were added. It is a 4-ary
// heap of small keys over a slab, since this is the simulator's hottest loop.
type queue struct {
	keys  []key
	slab  []happening
	free  []uint32
	added uint64
}

// key.order holds the count of earlier additions above the place in the slab.
type key struct {
	at    time.Duration
	order uint64
}

const slotBits = 27

func (a key) before(b key) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (q *queue) push(at time.Duration, h happening) {
	slot := uint32(len(q.slab))
	if n := len(q.free); n > 0 {
		slot, q.free = q.free[n-1], q.free[:n-1]
		q.slab[slot] = h
	} else {
		q.slab = append(q.slab, h)
	}
	q.added++
	k := key{at, q.added<<slotBits | uint64(slot)}
	i := len(q.keys)
	q.keys = append(q.keys, k)
	for i > 0 && k.before(q.keys[(i-1)/4]) {
		q.keys[i] = q.keys[(i-1)/4]
		i = (i - 1) / 4
	}
	q.keys[i] = k
}

// due reports whether something happens by the given time.
func (q *queue) due(by time.Duration) bool { return len(q.keys) > 0 && q.keys[0].at <= by }

func (q *queue) pop() (time.Duration, happening) {
	first, last := q.keys[0], q.keys[len(q.keys)-1]
	keys := q.keys[:len(q.keys)-1]
	q.keys = keys
	for i := 0; i < len(keys); {
		next, least := i, last
		for child := 4*i + 1; child < min(4*i+5, len(keys)); child++ {
			if keys[child].before(least) {
				next, least = child, keys[child]
			}
		}
		keys[i] = least
		if next == i {
			break
		}
		i = next
	}
	slot := uint32(first.order & (1<<slotBits - 1))
	h := q.slab[slot]
	q.slab[slot] = happening{}
	q.free = append(q.free, slot)
	return first.at, h
}
