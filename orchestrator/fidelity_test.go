package orchestrator

import (
	"errors"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

func planned(t *testing.T, overrides ...string) *Lab {
	file, err := topologies.Parse("t.toml", []byte("[[group]]\nname='a'\ncount=3\nrun='idle'"), overrides...)
	if err != nil {
		t.Fatal(err)
	}
	p, err := rehearse(file, Config{})
	if err != nil {
		t.Fatal(err)
	}
	return &Lab{plan: p}
}

func TestBentLinksStopARunUnlessTheFileAllowsThem(t *testing.T) {
	strict, lenient := planned(t), planned(t, "tolerance=1s")
	if err := strict.checkHealth(&runtime.Health{Packets: 5000, LateP50: 50 * time.Microsecond, LateP99: time.Millisecond}); err != nil {
		t.Error(err)
	}
	for _, h := range []runtime.Health{{Packets: 5000, LateP50: 3 * time.Millisecond}, {Packets: 5000, LateP99: 30 * time.Millisecond}} {
		if !errors.Is(strict.checkHealth(&h), ErrStarved) || lenient.checkHealth(&h) != nil {
			t.Errorf("%+v: %v; with a tolerance: %v", h, strict.checkHealth(&h), lenient.checkHealth(&h))
		}
	}
	if !errors.Is(lenient.checkHealth(&runtime.Health{Packets: 5000, Dropped: 6}), ErrStarved) {
		t.Error("the testbed's own drops passed")
	}
}

func TestLatenciesAreDoubtedWhenNodesWaitForACore(t *testing.T) {
	for _, c := range []struct {
		metric  string
		wait    time.Duration
		doubted bool
	}{
		{"latency_p50_ms", 5 * time.Millisecond, true},
		{"writes.latency_p99_ms", 5 * time.Millisecond, true},
		{"latency_p50_ms", time.Millisecond, false},
		{"rings", 5 * time.Millisecond, false},
	} {
		notes := planned(t).doubtLatencies(&record.Step{Metrics: map[string]float64{c.metric: 1}, Health: &runtime.Health{NodeWait: c.wait}})
		if len(notes) > 0 != c.doubted {
			t.Errorf("%+v: %q", c, notes)
		}
	}
}

func TestTheCheckAfterWiringAllowsOnlyWhatTheFileAsksFor(t *testing.T) {
	silent, slow := &record.LinkCheck{Pairs: 3, Answered: 2}, &record.LinkCheck{Pairs: 3, Answered: 3, ErrorP50Ms: 5}
	for override, check := range map[string]*record.LinkCheck{"network.loss=5%": silent, "network.jitter=5ms": slow, "network.rate=100kbit": slow} {
		if err := planned(t).judgeLinks(check); !errors.Is(err, ErrStarved) {
			t.Errorf("%+v passed", check)
		}
		if err := planned(t, override).judgeLinks(check); err != nil {
			t.Errorf("with %s: %v", override, err)
		}
	}
}
