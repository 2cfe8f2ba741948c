// Package option reads the options of an overlay.
package option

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

// Setter reads one option's value, or says what it must be.
type Setter func(json.RawMessage) error

// Table holds a setter for each option.
type Table map[string]Setter

// Names lists the options.
func (t Table) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Set reads the options given.
func (t Table) Set(given control.Options) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set, known := t[name]
		if !known {
			return fmt.Errorf("there is no option %q", name)
		}
		if err := set(given[name]); err != nil {
			return fmt.Errorf("%s = %s: %w", name, given[name], err)
		}
	}
	return nil
}

// Number reads a whole number within bounds.
func Number(into *int, least, most int) Setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil || *into < least || *into > most {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return nil
	}
}

// Duration reads a duration with its unit.
func Duration(into *time.Duration, least time.Duration) Setter {
	const most = 10000 * time.Hour
	return func(raw json.RawMessage) (err error) {
		var text string
		if err = json.Unmarshal(raw, &text); err == nil {
			*into, err = time.ParseDuration(text)
		}
		if err != nil || *into < least || *into > most {
			return fmt.Errorf(`must be a duration with its unit, such as "30s", from %v to %.0fh`, least, most.Hours())
		}
		return nil
	}
}

// OnOff reads true or false.
func OnOff(into *bool) Setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
}

// Word reads one of some words.
func Word(into *string, allowed ...string) Setter {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, into) != nil || !slices.Contains(allowed, *into) {
			return fmt.Errorf("must be one of %s", strings.Join(allowed, ", "))
		}
		return nil
	}
}

// Words reads a list of any of some words.
func Words(into *[]string, allowed ...string) Setter {
	return func(raw json.RawMessage) error {
		*into = nil
		unknown := func(w string) bool { return !slices.Contains(allowed, w) }
		if json.Unmarshal(raw, into) != nil || slices.ContainsFunc(*into, unknown) {
			return fmt.Errorf("must be a list of any of %s", strings.Join(allowed, ", "))
		}
		return nil
	}
}
