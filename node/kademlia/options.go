package kademlia

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/internal/option"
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
func (o *options) readers() option.Table {
	return option.Table{
		"k":           option.Number(&o.k, 2, maxK),
		"alpha":       option.Number(&o.alpha, 1, maxK),
		"assume_size": option.Number(&o.assumeSize, 0, 1e9),
		"timeout":     option.Duration(&o.timeout, 50*time.Millisecond),
		"watch":       option.Duration(&o.watch, time.Second),
		"refresh":     option.Duration(&o.refresh, time.Second),
		"record_life": option.Duration(&o.recordLife, time.Second),
		"renew":       option.Duration(&o.renew, time.Second),
		"weaknesses":  o.weaknesses.read,
	}
}

func optionNames() []string { return new(options).readers().Names() }

// with returns o changed by the options given.
func (o options) with(given control.Options) (options, error) {
	if err := o.readers().Set(given); err != nil {
		return o, err
	}
	if o.renew >= o.recordLife {
		return o, fmt.Errorf("renew (%v) must be shorter than record_life (%v), or records lapse", o.renew, o.recordLife)
	}
	return o, nil
}

func (w *weakness) read(value json.RawMessage) error {
	var names []string
	if err := option.Words(&names, weaknessNames...)(value); err != nil {
		return err
	}
	*w = 0
	for _, name := range names {
		*w |= 1 << slices.Index(weaknessNames, name)
	}
	return nil
}
