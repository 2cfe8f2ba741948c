package kademlia

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

func TestThresholdsAreThePapers(t *testing.T) {
	if one, set := thresholds(20); math.Abs(one-14.5253) > 1e-4 || math.Abs(set-15.4066) > 1e-4 {
		t.Errorf("got %.4f and %.4f", one, set)
	}
}

// A silent peer costs libp2p 5 s in the follow-up and 5 s in the puts. Among the three closest it
// costs 5 s in the walk instead, and is then known to be dead.
func TestClassicWaitsAsLibp2pDoes(t *testing.T) {
	for _, c := range []struct {
		silentRanks []int
		waits       time.Duration
		holders     int
	}{
		{nil, 0, 20},
		{[]int{15}, 10 * time.Second, 19},
		{[]int{1}, 5 * time.Second, 19},
		{[]int{1, 19}, 15 * time.Second, 18},
	} {
		s := newStage(t, 500, "")
		s.introduce(s.closest(someKey)[200:220])
		for _, rank := range c.silentRanks {
			s.silence(s.closest(someKey)[rank])
		}
		done, _ := s.provide(t, someKey, "classic")
		if got := s.holding(s.closest(someKey)[:20]); done.Took.Truncate(time.Second) != c.waits || got != c.holders {
			t.Errorf("ranks %v silent: took %v with %d holders, want %v and %d", c.silentRanks, done.Took, got, c.waits, c.holders)
		}
	}
}

func TestOptimisticReturnsOnFifteenAndTopsUpToTwenty(t *testing.T) {
	s := newStage(t, 500, `"assume_size": 500`)
	s.introduce(s.closest(someKey)[:20]).silence(s.closest(someKey)[10:15]...)
	done, finished := s.provide(t, someKey, "optimistic")
	if done.Took != stageRTT || len(s.holders) != 20 || finished.RPCs != 25 || finished.Took != 5*time.Second {
		t.Errorf("returned after %v, finished after %v with %d holders and %d requests", done.Took, finished.Took, len(s.holders), finished.RPCs)
	}
}

func TestWithoutAnEstimateOptimisticIsClassic(t *testing.T) {
	var finished []control.Event
	for _, strategy := range []string{"classic", "optimistic"} {
		s := newStage(t, 500, "")
		_, f := s.introduce(s.cast).provide(t, someKey, strategy)
		finished = append(finished, f)
	}
	if finished[0].RPCs != finished[1].RPCs || finished[0].Took != finished[1].Took {
		t.Errorf("they differ: %+v", finished)
	}
}

func TestAProvideThatNobodyAcknowledgesIsAnError(t *testing.T) {
	for _, strategy := range []string{"classic", "optimistic"} {
		for _, size := range []int{1, 2, 500} {
			s := newStage(t, size, `"assume_size": 500`)
			s.introduce(s.cast).silence(s.cast...)
			if done, _ := s.provide(t, someKey, strategy); done.Error == "" {
				t.Errorf("%s among %d silent nodes reported success", strategy, size)
			}
		}
	}
}

func TestAFullBackgroundPoolHoldsTheCaller(t *testing.T) {
	s := newStage(t, 21, `"assume_size": 21`)
	s.introduce(s.cast).hush().silence(s.cast[0])
	for op := range uint64(maxTrailing + 10) {
		s.node.announce(control.ID{op << 56}, true, op+1)
	}
	if s.run(time.Second); len(s.emitted(control.IsDone)) != maxTrailing {
		t.Errorf("%d returned while their puts went on, want %d", len(s.emitted(control.IsDone)), maxTrailing)
	}
	if s.run(time.Minute); len(s.emitted(control.IsDone)) != maxTrailing+10 || s.node.trailing != 0 {
		t.Errorf("in the end %d returned, and %d are in the pool", len(s.emitted(control.IsDone)), s.node.trailing)
	}
}

func TestRecordsLapseOneProviderAtATime(t *testing.T) {
	s := newStage(t, 3, "").hush()
	first, second := s.cast[0].addr, s.cast[1].addr
	s.node.store(someKey, first)
	s.node.store(someKey, second)
	s.run(22 * time.Hour)
	s.node.store(someKey, second)
	s.run(27 * time.Hour)
	if got := s.node.providers(someKey); !slices.Equal(got, []control.Addr{second}) || len(s.emitted(control.IsDropped)) != 0 {
		t.Errorf("after 49 h the providers are %v, want the renewed one alone", got)
	}
	s.run(22 * time.Hour)
	if len(s.node.providers(someKey)) != 0 || s.node.held != 0 || len(s.emitted(control.IsStored)) != 1 || len(s.emitted(control.IsDropped)) != 1 {
		t.Errorf("after 71 h it holds %d records, and has said %+v", s.node.held, s.events)
	}
}

func TestAFullStoreRefusesNewRecordsAndRenewsOldOnes(t *testing.T) {
	s := newStage(t, 2, "").hush()
	for i := range uint64(maxRecords) {
		s.node.store(control.ID{i}, 2)
	}
	if s.node.store(someKey, 2) || !s.node.store(control.ID{1}, 2) {
		t.Error("want the new record refused and the old one renewed")
	}
}
