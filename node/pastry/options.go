package pastry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proofbox/proofbox/node/control"
)

// The values of the options that are words.
const (
	joinRow  = "row"
	joinPath = "path"
	joinFull = "full"

	byPing  = "ping"
	byModel = "model"

	deterministic = "deterministic"
	randomised    = "randomised"
	secure        = "secure"

	byMulticast  = "multicast"
	byRemembered = "remembered"
)

const maxLeafSet = 128

type options struct {
	b             int      // bits in a digit: more gives fewer hops and larger tables
	leafSet       int      // more survives more adjacent failures, and makes each cost more
	neighbourhood int      // more finds nearer table entries, for more messages in a join
	slotSize      int      // more gives spares and a choice of routes, for more memory
	join          string   // how hard a joiner looks for near entries
	proximity     string   // where distances come from
	routing       string   // what a lookup pays to get round liars
	repair        bool     // whether lost table entries are replaced
	maintenance   bool     // whether anything is done periodically
	rejoin        []string // how separate rings find each other
	heuristic     bool     // whether a lookup steers toward a near replica
}

func defaults() options {
	return options{
		b: 4, leafSet: 16, neighbourhood: 32, slotSize: 3,
		join: joinFull, proximity: byPing, routing: randomised,
		repair: true, maintenance: true, heuristic: true,
		rejoin: []string{byMulticast, byRemembered},
	}
}

// A setter reads one option's value, or says what it must be.
type setter func(json.RawMessage) error

func (o *options) setters() map[string]setter {
	return map[string]setter{
		"b":                 number(&o.b, 1, 8),
		"leaf_set":          number(&o.leafSet, 2, maxLeafSet),
		"neighbourhood":     number(&o.neighbourhood, 0, 128),
		"slot_size":         number(&o.slotSize, 1, 8),
		"join":              word(&o.join, joinRow, joinPath, joinFull),
		"proximity":         word(&o.proximity, byPing, byModel),
		"routing":           word(&o.routing, deterministic, randomised, secure),
		"repair":            onOff(&o.repair),
		"maintenance":       onOff(&o.maintenance),
		"rejoin":            words(&o.rejoin, byMulticast, byRemembered),
		"replica_heuristic": onOff(&o.heuristic),
	}
}

func optionNames() []string { return slices.Sorted(maps.Keys(new(options).setters())) }

// fixed names the options that give a node's state its shape.
func fixed() []string { return []string{"b", "leaf_set", "neighbourhood", "slot_size"} }

// with returns the options with some changed.
func (o options) with(given control.Options, simulated bool) (options, error) {
	setters := o.setters()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set, known := setters[name]
		if !known {
			return o, fmt.Errorf("pastry has no option %q", name)
		}
		if err := set(given[name]); err != nil {
			return o, fmt.Errorf("%s = %s: %w", name, given[name], err)
		}
	}
	switch {
	case o.leafSet%2 != 0:
		return o, fmt.Errorf("leaf_set = %d: must be even, since half lie on each side", o.leafSet)
	case o.proximity == byModel && !simulated:
		return o, errors.New(`proximity = "model": only the simulator has a model; containers need "ping"`)
	}
	return o, nil
}

// maxReplicas is the most replicas for which each holder has all the others in its leaf set.
func (o *options) maxReplicas() int { return o.leafSet/2 + 1 }

func (o *options) rejoins(way string) bool { return slices.Contains(o.rejoin, way) }

func number(into *int, least, most int) setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil || *into < least || *into > most {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return nil
	}
}

func onOff(into *bool) setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
}

func word(into *string, allowed ...string) setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil || !slices.Contains(allowed, *into) {
			return fmt.Errorf("must be one of %s", strings.Join(allowed, ", "))
		}
		return nil
	}
}

func words(into *[]string, allowed ...string) setter {
	return func(raw json.RawMessage) error {
		*into = nil
		unknown := func(w string) bool { return !slices.Contains(allowed, w) }
		if json.Unmarshal(raw, into) != nil || slices.ContainsFunc(*into, unknown) {
			return fmt.Errorf("must be a list of any of %s", strings.Join(allowed, ", "))
		}
		return nil
	}
}
