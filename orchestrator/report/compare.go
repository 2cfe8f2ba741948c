package report

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/proofbox/proofbox/orchestrator/internal/chart"
	"github.com/proofbox/proofbox/orchestrator/internal/expect"
)

// comparison is several runs side by side. The first is the one that others are measured against.
type comparison struct {
	Runs   []*run
	Names  []string
	Steps  []*comparedStep
	Charts figures
}

// comparedStep is the same step in each run: of one name, or else the same occurrence of one verb.
type comparedStep struct {
	Label string
	In    []*step // nil where a run lacks it
}

// comparedRow is one expectation or metric in each run.
type comparedRow struct {
	Name  string
	Cells []cell
}

type cell struct{ Text, Class, Change string }

func compare(runs []*run) *comparison {
	c := &comparison{Runs: runs}
	matched := map[string]*comparedStep{}
	var all []sample
	rings := chart.Chart{X: chart.Axis{Label: timeLabel}, Y: chart.Axis{Label: "rings", Include: []float64{0, 5}}}
	detail, end := 40, 0.0
	for i, r := range runs {
		dir, _ := filepath.Abs(r.Dir) // it has been read, so it has a path
		c.Names = append(c.Names, fmt.Sprintf("%c. %s", 'A'+i, filepath.Base(dir)))
		seen := map[string]int{}
		for n, s := range r.Script {
			seen[s.Label()]++
			key := s.Label() + " " + strconv.Itoa(seen[s.Label()])
			if matched[key] == nil {
				matched[key] = &comparedStep{Label: s.Label(), In: make([]*step, len(runs))}
				c.Steps = append(c.Steps, matched[key])
			}
			matched[key].In[i] = &r.Script[n]
		}
		all = append(all, sample{c.Names[i], r.batches})
		rings.Series = append(rings.Series, r.ringsOverTime(c.Names[i]))
		detail, end = min(detail, r.detail()), max(end, r.End)
	}
	const note = "Of all operations that succeeded in each run."
	c.Charts.add("Rings over time", "", rings)
	c.Charts.add("Success over time", "", successChart(all, detail, end))
	c.Charts.add("Hops", note, hopsChart(all))
	c.Charts.add("Latency", note, latencyChart(all))
	return c
}

func (r *run) ringsOverTime(name string) chart.Series {
	series := chart.Series{Name: name, Style: chart.Stairs}
	for i, s := range r.rings {
		if i == 0 || s.Count != r.rings[i-1].Count {
			series.Points = append(series.Points, chart.Point{X: s.At, Y: float64(s.Count)})
		}
		if i == len(r.rings)-1 {
			series.Points = append(series.Points, chart.Point{X: r.End, Y: float64(s.Count)})
		}
	}
	return series
}

// Expectations gives a row for each expectation that any run has in the step.
func (c *comparedStep) Expectations() (rows []comparedRow) {
	for i, s := range c.In {
		if s == nil {
			continue
		}
		for _, e := range s.Expect {
			row := slices.IndexFunc(rows, func(r comparedRow) bool { return r.Name == e.Text })
			if row < 0 {
				row, rows = len(rows), append(rows, comparedRow{e.Text, make([]cell, len(c.In))})
			}
			rows[row].Cells[i] = cell{Text: e.Found, Class: s.ClassOf(e)}
		}
	}
	return rows
}

// Metrics gives a row for each metric, with its change from the first run.
func (c *comparedStep) Metrics() (rows []comparedRow) {
	values, names := make([]map[string]float64, len(c.In)), map[string]float64{}
	for i, s := range c.In {
		if s != nil {
			values[i] = s.Metrics
			maps.Copy(names, s.Metrics)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		row := comparedRow{name, make([]cell, len(c.In))}
		for i, metrics := range values {
			value, ok := metrics[name]
			if ok {
				row.Cells[i].Text = expect.Number(value)
			}
			if first := values[0][name]; ok && first != 0 && value != first {
				row.Cells[i].Change = fmt.Sprintf("%+.1f%%", 100*(value/first-1))
			}
		}
		rows = append(rows, row)
	}
	return rows
}
