package kademlia

import (
	"strings"
	"testing"
)

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for options, want := range map[string]string{
		`"k": 1`:                 "k = 1: must be a whole number from 2 to 128",
		`"alpha": 2.5`:           "alpha = 2.5: must be a whole number",
		`"timeout": 50`:          "timeout = 50: must be a duration with its unit",
		`"watch": "0s"`:          `watch = "0s": must be a duration`,
		`"renew": "48h"`:         "must be shorter than record_life",
		`"weaknesses": ["all"]`:  "must be a list of any of count_failed_puts",
		`"weaknesses": "padded"`: "must be a list",
		`"leaf_set": 16`:         `no option "leaf_set"`,
	} {
		if _, err := Overlay().Check(given(t, options), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", options, err, want)
		}
	}
	if limits, err := Overlay().Check(given(t, `"k": 8, "refresh": "1m"`), false); err != nil || limits.Replicas != 8 {
		t.Errorf("got %+v, %v", limits, err)
	}
}
