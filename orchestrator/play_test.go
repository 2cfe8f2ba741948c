package orchestrator

import (
	"errors"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// slowCounts is a runtime on a busy machine, whose nodes take a while to give their counters.
type slowCounts struct {
	runtime.Runtime
	stage *stage.Stage
	delay time.Duration
}

func (r slowCounts) Send(node int, request control.Request) {
	if request.Do != control.DoCount {
		r.Runtime.Send(node, request)
		return
	}
	r.stage.At(r.Now()+r.delay, func() { r.Runtime.Send(node, request) })
}

// split plays a partition, after which counting takes so long, and the settle that follows.
func split(t *testing.T, counting time.Duration, within string) (record.Step, error) {
	file, err := topologies.Parse("t.toml", []byte(`seed = 1
step = [{ do = "settle" }, { do = "partition", sides = ["50%", "rest"] }, { do = "settle", within = "`+within+`" }]
group = [{ name = "ring", count = 60, run = "pastry" }]`))
	if err != nil {
		t.Fatal(err)
	}
	lab, err := Start(t.Context(), file, Config{Runtime: Sim, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = lab.Close(nil) }()
	prompt := lab.stage.Runtime
	for _, written := range file.Steps[:2] {
		if _, err := lab.Play(t.Context(), written); err != nil {
			t.Fatal(err)
		}
		lab.stage.Runtime = slowCounts{prompt, lab.stage, counting}
	}
	return lab.Play(t.Context(), file.Steps[2])
}

func TestTheLabsOwnSlownessNeverShortensASettle(t *testing.T) {
	prompt, err := split(t, 0, "1m")
	if err != nil || prompt.Metrics["seconds"] < 5 {
		t.Fatalf("%+v, %v", prompt, err)
	}
	slow, err := split(t, 4*time.Second, "1m")
	if gap := slow.Metrics["seconds"] - prompt.Metrics["seconds"]; err != nil || gap < -0.1 || gap > 0.1 {
		t.Errorf("it took %v s, but %v s when counting was slow: %v", prompt.Metrics["seconds"], slow.Metrics["seconds"], err)
	}
	tooSoon := time.Duration(prompt.Metrics["seconds"]-1) * time.Second
	if _, err := split(t, 4*time.Second, tooSoon.String()); !errors.Is(err, ErrUnsettled) {
		t.Errorf("within %v: %v", tooSoon, err)
	}
}
