package kademlia

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

// maxK keeps an answer's count of peers within a byte.
const maxK = 128

type options struct {
	k          int           // peers in a bucket, neighbours, and holders of a record
	alpha      int           // requests that a walk has under way; more is quicker past silent peers, and costs requests
	timeout    time.Duration // until a silent peer counts as dead
	watch      time.Duration // between checks of the neighbours: how long a death can go unseen
	refresh    time.Duration // between refreshes of a table whose neighbourhood is unchanged
	recordLife time.Duration // how long a record outlasts its provider
	renew      time.Duration // between a provider's announcements of one key
	assumeSize int           // replaces the size estimate, to try a wrong one
	weaknesses weakness
}

func defaults() options {
	return options{
		k: 20, alpha: 10, timeout: 5 * time.Second, watch: time.Minute, refresh: 10 * time.Minute,
		recordLife: 48 * time.Hour, renew: 22 * time.Hour,
	}
}

// wide is how many peers a walk asks for: enough to name k live ones when a third have died unnoticed.
func (o *options) wide() int { return o.k + (o.k+1)/2 }

// weakness is a set of defences that are turned off, to show what each is worth.
type weakness uint8

const (
	countFailedPuts  weakness = 1 << iota // a put counts once it has ended, acknowledged or not
	padShortList                          // with fewer than k peers known, the missing ones lie at distance zero
	trustHearsay                          // peers that were only heard of can end a walk for good
	waitForSilent                         // a slow peer is never passed over
	countUnreachable                      // peers that never answered feed the size estimate
)

var weaknessNames = []string{"count_failed_puts", "pad_short_list", "trust_hearsay", "wait_for_silent", "count_unreachable"}

func (o *options) weak(w weakness) bool { return o.weaknesses&w != 0 }

// readers maps each option's name to what reads its value into o.
func (o *options) readers() map[string]func(json.RawMessage) error {
	return map[string]func(json.RawMessage) error{
		"k":           whole(&o.k, 2, maxK),
		"alpha":       whole(&o.alpha, 1, maxK),
		"assume_size": whole(&o.assumeSize, 0, 1e9),
		"timeout":     duration(&o.timeout, 50*time.Millisecond),
		"watch":       duration(&o.watch, time.Second),
		"refresh":     duration(&o.refresh, time.Second),
		"record_life": duration(&o.recordLife, time.Second),
		"renew":       duration(&o.renew, time.Second),
		"weaknesses":  o.weaknesses.read,
	}
}

func optionNames() []string { return slices.Sorted(maps.Keys(new(options).readers())) }

// with returns o changed by the options given.
func (o options) with(given control.Options) (options, error) {
	readers := o.readers()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		read, ok := readers[name]
		if !ok {
			return o, fmt.Errorf("kademlia has no option %q", name)
		}
		if err := read(given[name]); err != nil {
			return o, fmt.Errorf("%s = %s: %w", name, given[name], err)
		}
	}
	if o.renew >= o.recordLife {
		return o, fmt.Errorf("renew (%v) must be shorter than record_life (%v), or records lapse", o.renew, o.recordLife)
	}
	return o, nil
}

func whole(into *int, least, most int) func(json.RawMessage) error {
	return func(value json.RawMessage) error {
		if json.Unmarshal(value, into) != nil || *into < least || *into > most {
			return fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return nil
	}
}

func duration(into *time.Duration, least time.Duration) func(json.RawMessage) error {
	const most = 10000 * time.Hour
	return func(value json.RawMessage) (err error) {
		var text string
		if err = json.Unmarshal(value, &text); err == nil {
			*into, err = time.ParseDuration(text)
		}
		if err != nil || *into < least || *into > most {
			return fmt.Errorf(`want a duration with its unit, such as "30s", from %v to %.0fh`, least, most.Hours())
		}
		return nil
	}
}

func (w *weakness) read(value json.RawMessage) error {
	unknown := errors.New("want a list drawn from " + strings.Join(weaknessNames, ", "))
	var names []string
	if json.Unmarshal(value, &names) != nil {
		return unknown
	}
	*w = 0
	for _, name := range names {
		bit := slices.Index(weaknessNames, name)
		if bit < 0 {
			return unknown
		}
		*w |= 1 << bit
	}
	return nil
}
