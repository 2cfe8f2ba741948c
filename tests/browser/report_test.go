package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/tests/play"
	"github.com/proofbox/proofbox/topologies"
)

// slide moves the slider from end to end, and gives the number of rings drawn at each place.
const slide = `Array.from({length: 101}, (_, i) => {
	const slider = document.getElementById('slider');
	slider.value = slider.max * i / 100;
	slider.dispatchEvent(new Event('input'));
	return document.querySelectorAll('#ring [data-ring]').length;
})`

func TestReportOfAHeal(t *testing.T) {
	run := play.Pass(t, play.Text(t, string(topologies.Demo)), play.Sim)
	number := func(name string) int {
		return 1 + slices.IndexFunc(run.Steps, func(s record.Step) bool { return s.Name == name })
	}
	p := newTab(t)
	p.openReport(run.Dir)
	p.holds("body > :first-child", "Pass", "rings == 2", "rings = 2")
	p.holds("#charts", "Success over time", "Hops", "Latency")

	rings := evaluate[[]int](p, slide)
	formed := 100 * number("form") / len(run.Steps) * 2 // by then the first nodes have found each other
	if story := slices.Compact(slices.Clone(rings[formed:])); !slices.Equal(story, []int{1, 2, 1}) {
		t.Errorf("the slider shows these numbers of rings: %v", rings)
	}

	p.toStep(number("split"))
	sides := run.Steps[number("split")-2].Picked
	for _, picture := range []string{"#ring", "#map"} {
		a, b := p.drawn(picture, "A"), p.drawn(picture, "B")
		if min(a, b) != min(len(sides[0]), len(sides[1])) || a+b != len(run.Nodes) {
			t.Errorf("%s draws rings of %d and %d, for sides of %d and %d", picture, a, b, len(sides[0]), len(sides[1]))
		}
	}
	if p.count("#map .cut") == 0 {
		t.Error("the map shows no cut during the partition")
	}

	for i, step := range []string{"two_owners", "one_owner"} {
		owners := 2 - i
		p.toStep(number(step))
		p.holds("#headline", fmt.Sprintf(`key "hello" has %d owner`, owners))
		for _, note := range run.Step(step).Notes {
			p.holds("#map text", strings.Fields(note)[0]+" in ")
		}
		if ring, world := p.count("#ring .halo"), p.count("#map .halo"); ring != owners || world != owners {
			t.Errorf("%s: the ring marks %d owners and the map %d", step, ring, world)
		}
	}
	if p.count("#map .cut") > 0 {
		t.Error("the map shows a cut after the heal")
	}

	choice := evaluate[string](p, `(menu => {
		menu.value = [...menu.options].find(o => o.text.startsWith('longest')).value;
		menu.dispatchEvent(new Event('change'));
		return menu.selectedOptions[0].text;
	})(document.getElementById('route'))`)
	hops := int(run.Step("before").Metrics["hops_max"])
	if ring, world := p.count("#ring .route"), p.count("#map .route"); ring != hops || world != hops {
		t.Errorf("%q has %d hops; the ring draws %d and the map %d", choice, hops, ring, world)
	}

	p.toStep(number("merge") - 1)
	p.do(chromedp.Click(chromedp.CSS("#play")))
	p.await("#headline", "1 ring")

	p.do(chromedp.EmulateViewport(360, 740))
	if over := evaluate[int](p, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
		t.Errorf("the page is %d pixels too wide for a phone", over)
	}

	other := play.Pass(t, play.Text(t, string(topologies.Demo), "group.ring.count=30"), play.Sim)
	p.openReport(run.Dir, other.Dir)
	p.holds("#verdict", "100 × pastry", "30 × pastry", "owners == 2")
	p.holds("#charts", "Rings over time")
}

func TestEachKindOfFailedNodeHasItsOwnMark(t *testing.T) {
	run := play.Try(t, play.Text(t, `seed = 1
	group = [{ name = "ring", count = 40, run = "pastry" }]
	step = [
		{ do = "settle", within = "1m" },
		{ do = "kill", nodes = "ring-1..4" },
		{ do = "freeze", nodes = "ring-5..7" },
		{ do = "silence", nodes = "ring-8..9" },
		{ do = "subvert", nodes = "ring-10", behaviour = "drop" },
		{ do = "lookup", count = 50, expect = ["success > 1"] },
	]`), play.Sim)
	p := newTab(t)
	p.openReport(run.Dir)
	p.holds("#verdict", "Fail")
	p.holds("#doing", "step 6") // it opens where the run failed
	p.holds("#legend", "dead: 4 nodes", "frozen: 3 nodes", "silenced: 2 nodes", "lying: 1 node")
	for mark, want := range map[string]int{"k": 4, "z": 3, "s": 2, "l": 1, "A": 30} {
		if ring, world := p.drawn("#ring", mark), p.drawn("#map", mark); ring != want || world != want {
			t.Errorf("mark %s: %d on the ring and %d on the map, want %d", mark, ring, world, want)
		}
	}
	shapes := evaluate[int](p, `new Set([...document.querySelectorAll('#legend [data-mark]')].map(e => e.getAttribute('d'))).size`)
	if shapes != 5 {
		t.Errorf("five marks have %d shapes, so colour alone tells some apart", shapes)
	}
	p.toStep(2) // these steps all take no time
	if dead, frozen := p.drawn("#map", "k"), p.drawn("#map", "z"); dead != 4 || frozen != 0 {
		t.Errorf("after the kill, %d are dead and %d frozen", dead, frozen)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `</script></svg><img src=x onerror=console.error(1)><b class=injected>&amp;`
	run := play.Pass(t, play.Text(t, `seed = 1
	group = [{ name = "NODE", count = 8, run = "pastry" }]
	step = [{ do = "settle", within = "1m" }, { name = "STEP", do = "lookup", key = "`+markup+`", count = 20 }]`), play.Sim)
	// A topology refuses such names, but a folder may come from anyone.
	for _, name := range []string{record.ResultFile, record.OpsFile} {
		text, err := os.ReadFile(filepath.Join(run.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(run.Dir, name), strings.NewReplacer("NODE", markup, "STEP", markup).Replace(string(text)))
	}
	write(t, filepath.Join(run.Dir, record.LogsDir, "NODE-1.log"), run.Started.Format(time.RFC3339Nano)+" logged "+markup+"\n")
	p := newTab(t)
	clean := func() {
		t.Helper()
		if n := p.count("img, .injected"); n > 0 {
			t.Errorf("users' text made %d elements", n)
		}
	}
	p.openReport(run.Dir)
	p.holds("#journal", "logged "+markup)
	for _, part := range []string{"#map", "#lanes", "#route", "#steps"} {
		p.holds(part, markup)
	}
	p.holds("#charts", markup[:40])
	clean()
	p.openReport(run.Dir, run.Dir)
	p.holds("#steps", markup)
	clean()
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}
