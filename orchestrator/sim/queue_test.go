package sim

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestQueueGivesTimeOrderThenArrivalOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var q queue
	var now time.Duration
	var pushed, popped, last int32
	for pushed < 20000 || q.due(time.Hour) {
		if pushed < 20000 && r.IntN(5) < 3 || !q.due(time.Hour) {
			pushed++
			q.push(now+time.Duration(r.IntN(50)), happening{node: pushed})
			continue
		}
		at, h := q.pop()
		if at < now || at == now && h.node < last {
			t.Fatalf("%d at %v came after %d at %v", h.node, at, last, now)
		}
		now, last, popped = at, h.node, popped+1
	}
	if popped != pushed {
		t.Errorf("%d in, %d out", pushed, popped)
	}
}
