package pastry

import "time"

const (
	maxPatience = 4
	maxLag      = 5 * time.Second
)

// pace fits a node's timeouts to what it sees of the network, so that a lossy, slow or overloaded one
// gets fewer repairs and not more.
type pace struct {
	// patience adds tries, and lengthens the waits for acknowledgements. It grows when a node answers
	// only after many tries, or after it was suspected or given up.
	patience  int
	patientAt time.Duration // when it last grew
	// lag is how much later than their round trips answers have been coming.
	lag time.Duration
}

func (n *node) bePatient() {
	if now := n.env.Now(); now-n.patientAt > time.Second {
		n.patience, n.patientAt = min(n.patience+1, maxPatience), now
	}
}

// noteLag takes the time that an answer took from a node with a known round trip. The lag rises faster
// than it falls, and one late answer does not move it far.
func (n *node) noteLag(rtt, took uint32) {
	if late := min(max(0, roundTrip(took)-roundTrip(rtt)), maxLag); late > n.lag {
		n.lag += (late - n.lag) / 4
	} else {
		n.lag -= (n.lag - late) / 8
	}
}

// grace is added to the waits for probes' answers and for acknowledgements.
func (p *pace) grace() time.Duration { return 2 * p.lag }

// relax is each tick's return toward the usual pace.
func (p *pace) relax() { p.patience, p.lag = max(0, p.patience-1), p.lag/2 }
