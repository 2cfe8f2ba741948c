package browser

import (
	"path/filepath"
	"testing"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/report"
	"github.com/proofbox/proofbox/tests/busybox"
	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/play"
	"github.com/proofbox/proofbox/topologies"
)

// watch starts a lab of containers with a page open on it. Next plays so many more of its steps, and
// finish ends the lab and then the view.
func watch(t *testing.T, file *topologies.File) (p *tab, next func(steps int), finish func()) {
	t.Helper()
	need.Docker(t)
	p = newTab(t)
	view, err := report.Listen(0)
	if err != nil {
		t.Fatal(err)
	}
	cfg := orchestrator.Config{Runtime: orchestrator.Docker, Out: filepath.Join(t.TempDir(), "run")}
	cfg.Hooks.Planned = func(dir string, _ *record.Result, _ []string) {
		view.Follow(dir)
		p.open(view.URL)
	}
	lab, err := orchestrator.Start(t.Context(), file, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = lab.Close(nil) })
	steps := file.Steps
	next = func(count int) {
		t.Helper()
		for _, step := range steps[:count] {
			if played, err := lab.Play(t.Context(), step); err != nil || !played.OK {
				t.Fatalf("%v: %+v", err, played)
			}
		}
		steps = steps[count:]
	}
	return p, next, func() {
		t.Helper()
		if _, err := lab.Close(nil); err != nil {
			t.Fatal(err)
		}
		p.await(".verdict", "Pass")
		if err := view.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestLiveViewFollowsALab(t *testing.T) {
	// The browser shares the machine with the lab, whose timing is not at issue here.
	p, next, finish := watch(t, play.Text(t, `seed = 1
	tolerance = "2s"
	group = [{ name = "ring", count = 12, run = "pastry" }]
	step = [
		{ do = "settle", within = "2m" },
		{ do = "partition", sides = ["5 of ring", "rest"] },
		{ do = "settle", within = "2m", expect = ["rings == 2"] },
		{ do = "heal" },
		{ do = "settle", within = "2m", expect = ["rings == 1"] },
	]`))
	p.holds("#verdict", "Running", "not judged")
	next(1)
	p.await("#legend", "ring A: 12 nodes")
	p.holds("#charts", "Measured against modelled round trips")
	next(2)
	p.await("#verdict", "rings = 2")
	if rings := p.count("#ring [data-ring]"); rings != 2 {
		t.Errorf("%d rings are drawn during the partition", rings)
	}
	p.toStep(1) // looking back is not undone by news
	next(2)
	p.await("#verdict", "rings = 1")
	p.holds("#doing", "step 1")
	evaluate[bool](p, `document.getElementById('follow').click(), true`)
	p.holds("#doing", "step 5")
	p.holds("#legend", "ring A: 12 nodes")
	finish()
}

func TestUsersProgramsHaveTheirLogsAndFaultsOnOneTimeline(t *testing.T) {
	p, next, finish := watch(t, play.Text(t, `seed = 1
	tolerance = "2s"
	step = [
		{ do = "partition", sides = ["web-1", "rest"] },
		{ do = "exec", nodes = "web-2", command = ["/busybox", "sh", "-c", "echo '<i>cut off</i>' >/proc/1/fd/1"] },
		{ do = "kill", nodes = "web-3" },
	]
	[[group]]
	name = "web"
	count = 3
	sites = ["Tokyo", "Paris", "New York"]
	image = "`+busybox.Image(t, "hello")+`"`))
	next(2)
	p.await("#journal", "web-2<i>cut off</i>")
	next(1)
	finish()
	p.holds("#journal", "partition of 1 | 2 nodes", "kill of web-3")
	p.holds("#legend", "side A: 1 node", "side B: 1 node", "dead: 1 node")
	p.holds("#map", "web-1", "web-2", "web-3")
	p.toStep(1)
	if lines := p.count("#journal li:not(.lab)"); lines > 0 {
		t.Errorf("before anything was logged, the journal has %q", p.text("#journal"))
	}
}
