package plan

import (
	"time"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/topologies"
)

// Profile converts a link's settings from a file's units.
func Profile(delay, jitter topologies.Duration, rate topologies.Rate, loss, duplicate, reorder, corrupt topologies.Share) netem.Profile {
	return netem.Profile{
		Delay: time.Duration(delay), Jitter: time.Duration(jitter), Rate: int64(rate),
		Loss: float64(loss), Duplicate: float64(duplicate), Reorder: float64(reorder), Corrupt: float64(corrupt),
	}
}
