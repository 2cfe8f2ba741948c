package orchestrator_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/tests/play"
	"github.com/proofbox/proofbox/topologies"
)

// loner is an overlay whose nodes never talk, so that the judge meets every kind of bad answer.
type loner struct {
	env  machine.Env
	self control.Addr
	do   func(l *loner, r control.Request)
}

func (*loner) Receive(control.Addr, machine.Message) {}
func (*loner) View() control.View                    { return control.View{Want: 16} }

func (l *loner) Handle(r control.Request) error {
	l.do(l, r)
	return nil
}

func loners(t *testing.T, steps string, do func(*loner, control.Request)) play.Run {
	cfg := play.Sim
	cfg.Overlays = []*machine.Overlay{{
		Name: "loner", Space: control.Ring,
		Verbs: []control.Verb{control.DoLookup, control.DoPut, control.DoGet, control.DoProvide, control.DoFind, control.DoSubscribe, control.DoPublish},
		New: func(env machine.Env, start control.Start) (machine.Machine, error) {
			env.Emit(control.Event{Is: control.IsReady})
			return &loner{env, start.Self.Addr, do}, nil
		},
	}}
	return play.Try(t, play.Text(t, "seed = 1\nstep = ["+steps+"]\n[[group]]\nname = 'n'\ncount = 4\nrun = 'loner'"), cfg)
}

// boast claims success at everything, and does nothing.
func boast(l *loner, r control.Request) {
	l.env.Emit(control.Event{Is: control.IsDone, Op: r.Op, Answer: l.self, Path: []control.Addr{l.self}, Data: []byte("forged"), Providers: []control.Addr{l.self}})
	l.env.Emit(control.Event{Is: control.IsFinished, Op: r.Op})
}

func TestClaimsAreJudgedAgainstTheTruth(t *testing.T) {
	run := loners(t, `
		{ do = "lookup", count = 2000, expect = ["success > 0.2", "success < 0.3", "success + wrong == 1"] },
		{ do = "lookup", count = 200, key = "ab", expect = ["owners == 4"] },
		{ do = "lookup", count = 100, replicas = 4, expect = ["success == 1", "nearest == 1"] },
		{ do = "put", count = 10, expect = ["wrong == 1", "replicas_mean == 0"] },
		{ do = "get", expect = ["wrong == 1"] },
		{ do = "provide", count = 10, expect = ["wrong == 1"] },
		{ do = "find", expect = ["wrong == 1"] },
		{ do = "subscribe", topic = "t" },
		{ do = "publish", topic = "t", count = 3, expect = ["delivered == 0"] },
		{ do = "partition", sides = ["n-1", "n-2", "n-3", "n-4"] },
		{ do = "settle", expect = ["rings == 4"] },
		{ do = "lookup", count = 2000, expect = ["success == 1", "success_global < 0.3"] }`, boast)
	if !run.OK {
		t.Fatal(run.Story)
	}
}

func TestAFailedSettleEndsTheRunButAFailedExpectationDoesNot(t *testing.T) {
	run := loners(t, `{ do = "lookup", count = 100, expect = ["success == 1"] }, { do = "settle", within = "5s" }, { do = "heal" }`, boast)
	if run.OK || len(run.Steps) != 2 || !strings.Contains(run.Story, "expected success == 1, but found success = 0.") ||
		!strings.Contains(run.Story, "n-1 has a leaf set that lacks") {
		t.Fatal(run.Story)
	}
}

func TestUnansweredLookupsAreLostAndLeaveNoSamples(t *testing.T) {
	run := loners(t, `{ name = "l", do = "lookup", count = 10, expect = ["lost == 1", "hops_mean >= 0"] }`, func(*loner, control.Request) {})
	s := run.Step("l")
	if !s.Expect[0].OK || s.Expect[1].OK || s.Metrics["seconds"] < 60 || s.Metrics["seconds"] > 61 {
		t.Fatalf("%+v", s)
	}
}

func TestLookupsWhoseSourcesDieAreLeftOut(t *testing.T) {
	slow := func(l *loner, r control.Request) { l.env.After(50*time.Second, func() { boast(l, r) }) }
	run := loners(t, `{ do = "wait", for = "1s" }, { do = "churn", median_session = "50s", for = "200s", lookups = 400, expect = ["excluded > 100", "lost == 0"] }`, slow)
	if !run.OK {
		t.Fatal(run.Story)
	}
}

func TestANodeThatPanicsFailsTheRun(t *testing.T) {
	run := loners(t, `{ do = "lookup" }`, func(*loner, control.Request) { panic("out of cheese") })
	if run.OK || !orchestrator.Failed(run.Err) || !strings.Contains(run.Error, "out of cheese") {
		t.Fatalf("%v\n%s", run.Err, run.Story)
	}
}

func TestFaultsAddUpAndHealOneByOne(t *testing.T) {
	run := play.Pass(t, play.Text(t, `step = [
		{ do = "probe", expect = ["reachable == 1", "error_p99_ms == 0"] },
		{ name = "left", do = "partition", sides = ["n-1..2", "n-3"] },
		{ do = "probe", expect = ["reachable == 8 / 10"] },
		{ name = "quiet", do = "silence", nodes = "n-5" },
		{ do = "cut", from = "n-1", to = "n-2", one_way = true },
		{ do = "probe", expect = ["reachable == 3 / 10"] },
		{ do = "heal", step = "left" },
		{ do = "probe", expect = ["reachable == 5 / 10"] },
		{ do = "heal" },
		{ do = "cut", pairs = "30%" },
		{ do = "shape", from = "step:quiet", delay = "1s" },
		{ do = "probe", expect = ["reachable == 7 / 10", "error_p99_ms == 0"] },
		{ do = "heal" },
		{ do = "shape", loss = "100%" },
		{ do = "probe", expect = ["reachable == 0"] },
	]
	[[group]]
	name = "n"
	count = 5
	run = "idle"`), play.Sim)
	if picked := run.Step("left").Picked; !slices.EqualFunc(picked, [][]string{{"n-1", "n-2"}, {"n-3"}}, slices.Equal) {
		t.Errorf("picked %v", picked)
	}
}

func TestAWrongStepOnALiveLabChangesNothing(t *testing.T) {
	file := play.Text(t, "[[group]]\nname = 'ring'\ncount = 5\nrun = 'pastry'")
	lab, err := orchestrator.Start(t.Context(), file, orchestrator.Config{Runtime: orchestrator.Sim, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := lab.Close(nil); err != nil {
			t.Error(err)
		}
	})
	for _, wrong := range []topologies.Step{
		{Name: "c", Do: "cut", Args: topologies.Table{"from": []byte(`"ring-1"`), "to": []byte(`"nobody"`)}},
		{Do: "heal", Args: topologies.Table{"step": []byte(`"c"`)}},
		{Do: "kill", Args: topologies.Table{"nodes": []byte(`"step:c"`)}},
	} {
		if _, err := lab.Play(t.Context(), wrong); !errors.As(err, new(*topologies.Error)) {
			t.Errorf("%s: %v", wrong.Do, err)
		}
	}
	if played, err := lab.Play(t.Context(), topologies.Step{Name: "c", Do: "settle"}); err != nil || !played.OK {
		t.Errorf("%v: %+v", err, played)
	}
}
