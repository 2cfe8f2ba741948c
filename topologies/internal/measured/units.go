package measured

import (
	"cmp"
	"fmt"
	"time"
)

// Bounds in microseconds: on any one-way delay, and on the median round trip of a believable network.
const (
	maxDelay       = 600e6
	leastPlausible = 1e3
	mostPlausible  = 3e6
)

var unitsByName = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
	"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "usec": time.Microsecond, "microseconds": time.Microsecond,
	"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
}

// factor turns a number in a unit into one-way microseconds.
func factor(unit time.Duration, values string) float64 {
	micros := float64(cmp.Or(unit, time.Millisecond)) / float64(time.Microsecond)
	if values == "one-way" {
		return micros
	}
	return micros / 2
}

// scale turns a matrix of a file's own numbers into delays. own is what the file says of them.
func (m *matrix) scale(stated, own Options) error {
	if stated.Unit != 0 && own.Unit != 0 && stated.Unit != own.Unit {
		return errorf(0, "the file's values are in units of %v, and the topology's unit says %v; leave unit out", own.Unit, stated.Unit)
	}
	unit := cmp.Or(stated.Unit, own.Unit)
	by := factor(unit, cmp.Or(stated.Values, own.Values))
	for i := range m.delays {
		m.delays[i] *= by
	}
	return m.question(unit != 0)
}

// question refuses an absurd network if its unit was assumed, and warns of it if the unit was stated.
func (m *matrix) question(unitStated bool) error {
	var delays []float64
	for from := range m.sites {
		for to, delay := range m.row(from) {
			if delay > 0 && from != to {
				delays = append(delays, delay)
			}
		}
	}
	if len(delays) == 0 {
		return nil
	}
	rtt, likelier := 2*median(delays), `"us"`
	switch {
	case rtt < leastPlausible:
		likelier = `"s"`
	case rtt <= mostPlausible:
		return nil
	}
	if unitStated {
		m.warnings = append(m.warnings, fmt.Sprintf("the median round trip is %v, which is like no Internet; is the unit right?", duration(rtt)))
		return nil
	}
	return errorf(0, `read as milliseconds, the median round trip is %v, which is like no Internet; under [network] add unit = %s, or unit = "ms" if that is meant`,
		duration(rtt), likelier)
}

func duration(micros float64) time.Duration {
	return time.Duration(min(micros, 1e15) * float64(time.Microsecond)).Round(10 * time.Nanosecond)
}
