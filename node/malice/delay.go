package malice

import (
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const leastDelay, mostDelay = 2 * time.Second, 8 * time.Second

type delayer struct{ Honest }

// Delay acknowledges every hop at once, and then sits on the message for 2 to 8 seconds.
func Delay(plot machine.Plot) machine.Liar { return delayer{Honest{plot}} }

func (d delayer) Incoming(from control.Addr, m machine.Message) machine.Message {
	route := d.Routed(m)
	if route == nil {
		return m
	}
	d.Acknowledge(from, route)
	wait := leastDelay + time.Duration(d.Env.Rand().Int64N(int64(mostDelay-leastDelay)))
	d.Env.After(wait, func() { d.Plot.Honest.Receive(from, m) })
	return nil
}
