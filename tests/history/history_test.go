package history_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/tests/history"
	"github.com/proofbox/proofbox/tests/play"
)

var (
	count    = flag.Int64("histories", 36, "how many histories of each kind to play")
	first    = flag.Int64("first", 1, "the seed of the first")
	failures = flag.String("failures", filepath.Join("..", "..", "runs"), "where a failing history is written")
)

func TestLeafSetsBecomeExactAfterJoinsKillsPartitionsAndHeals(t *testing.T) {
	playAll(t, "basic", history.Basic)
}

func TestOneRingReturnsAfterMixedFaults(t *testing.T) { playAll(t, "mixed", history.Mixed) }

func playAll(t *testing.T, kind string, faults []history.Fault) {
	for seed := *first; seed < *first+*count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			text := history.Generate(seed, faults)
			run := play.Try(t, play.Text(t, text), play.Sim)
			if run.OK {
				return
			}
			path, _ := filepath.Abs(filepath.Join(*failures, fmt.Sprintf("history-%s-%d.toml", kind, seed)))
			if err := os.MkdirAll(*failures, 0o777); err != nil {
				t.Error(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
				t.Error(err)
			}
			t.Errorf("play it again with: proofbox run %s\n%s", path, run.Story)
		})
	}
}

func TestHistoriesCatchARingThatCannotRejoin(t *testing.T) {
	for seed := range int64(100) {
		file := play.Text(t, history.Generate(seed, history.Basic), "group.ring.options.rejoin=[]")
		if !play.Try(t, file, play.Sim).OK {
			return
		}
	}
	t.Fatal("no history failed with rejoin turned off, so the histories prove nothing about healing")
}

func TestHistoriesFollowFromTheirSeedsAndUseEveryFault(t *testing.T) {
	var all strings.Builder
	for seed := range int64(24) {
		all.WriteString(history.Generate(seed, history.Mixed))
	}
	if !strings.HasPrefix(all.String(), history.Generate(0, history.Mixed)) {
		t.Error("one seed gave two histories")
	}
	for _, verb := range []string{"join", "kill", "restart", "freeze", "thaw", "silence", "partition", "cut", "shape", "churn", "heal"} {
		if !strings.Contains(all.String(), "do = '"+verb+"'") {
			t.Errorf("no history has a %s", verb)
		}
	}
}
