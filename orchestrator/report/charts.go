package report

import (
	"fmt"
	"html/template"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/proofbox/proofbox/orchestrator/internal/chart"
)

// mostSeries is how many steps one chart can tell apart.
const mostSeries = 6

const timeLabel = "seconds since the lab came up"

// figure is a chart in a page.
type figure struct {
	Title, Note string
	SVG         template.HTML
}

// figures draws the charts that have something to show.
type figures []figure

func (f *figures) add(title, note string, c chart.Chart) {
	c.Series = slices.DeleteFunc(c.Series, func(s chart.Series) bool { return len(s.Points) == 0 })
	if len(c.Series) > 0 {
		*f = append(*f, figure{title, note, template.HTML(chart.SVG(c))}) // the library escapes its text
	}
}

// sample is some operations under one name.
type sample struct {
	name    string
	batches []*batch
}

func (r *run) charts() figures {
	var f figures
	success := successChart(group(r.batches, (*batch).name), r.detail(), r.End)
	success.Series = append(success.Series, r.globalSuccess())
	for _, fault := range r.faults(nil) {
		span := chart.Span{Name: "network fault", From: fault.From.At, To: r.End}
		if fault.Until != nil {
			span.To = fault.Until.At
		}
		success.Spans = append(success.Spans, span)
	}
	f.add("Success over time", "Of operations, by when they began.", success)
	samples := group(r.batches, func(b *batch) string {
		if b.load != "" {
			return b.load
		}
		return r.stepTitle(b.step)
	})
	note := "Of operations that succeeded."
	if len(samples) > mostSeries {
		note = fmt.Sprintf("Of operations that succeeded, in %d of %d steps.", mostSeries, len(samples))
	}
	f.add("Hops", note, hopsChart(spaced(samples, mostSeries)))
	f.add("Latency", note, latencyChart(spaced(samples, mostSeries)))
	r.addRoundTrips(&f)
	return f
}

// group gathers batches by name, in the order of their first.
func group(batches []*batch, name func(*batch) string) (samples []sample) {
	for _, b := range batches {
		i := slices.IndexFunc(samples, func(s sample) bool { return s.name == name(b) })
		if i < 0 {
			i, samples = len(samples), append(samples, sample{name: name(b)})
		}
		samples[i].batches = append(samples[i].batches, b)
	}
	return samples
}

func successChart(samples []sample, detail int, end float64) chart.Chart {
	c := chart.Chart{X: chart.Axis{Label: timeLabel, Include: []float64{0, end}}, Y: chart.Axis{Label: "succeeded", Share: true, Include: []float64{0, 1}}}
	for _, s := range samples {
		series := chart.Series{Name: s.name}
		for _, b := range s.batches {
			parts := detail
			if b.load == "" { // no more points than there is room for
				whole := b.stretches(1)[0]
				parts = min(detail, 1+int(50*(whole.To-whole.From)/max(end, 1)))
				series.Points = append(series.Points, chart.Gap)
			}
			for _, part := range b.stretches(parts) {
				series.Points = append(series.Points, chart.Point{X: (part.From + part.To) / 2, Y: float64(part.Succeeded) / float64(part.Count)})
			}
		}
		c.Series = append(c.Series, series)
	}
	return c
}

// globalSuccess shows a split brain: the steps whose answers were right only for their own side.
func (r *run) globalSuccess() chart.Series {
	series := chart.Series{Name: "right for the whole lab", Style: chart.Dots}
	for _, s := range r.Steps {
		if global, ok := s.Metrics["success_global"]; ok && global != s.Metrics["success"] {
			series.Points = append(series.Points, chart.Point{X: (s.Start + s.End) / 2, Y: global})
		}
	}
	return series
}

func hopsChart(samples []sample) chart.Chart {
	c, longest := chart.Chart{Y: chart.Axis{Label: "routes", Share: true, Include: []float64{0}}}, 0
	for _, s := range samples {
		var counts [longestRoute + 1]int
		total := 0
		for _, b := range s.batches {
			for hops, count := range b.hops {
				counts[hops], total = counts[hops]+count, total+count
			}
		}
		series := chart.Series{Name: s.name, Style: chart.Bars}
		for hops, count := range counts {
			if count > 0 {
				series.Points, longest = append(series.Points, chart.Point{X: float64(hops), Y: float64(count) / float64(total)}), max(longest, hops)
			}
		}
		c.Series = append(c.Series, series)
	}
	if c.X = chart.Whole("hops", longest); longest == longestRoute {
		c.X.Names[longest] += "+"
	}
	return c
}

func latencyChart(samples []sample) chart.Chart {
	const points = 200
	c := chart.Chart{X: chart.Axis{Label: "milliseconds", Log: true}, Y: chart.Axis{Label: "done by then", Share: true, Include: []float64{0, 1}}}
	for _, s := range samples {
		var ms []float64
		for _, b := range s.batches {
			ms = append(ms, b.latencyMs...)
		}
		slices.Sort(ms)
		series := chart.Series{Name: s.name, Style: chart.Line}
		for i := 0; i <= points && len(ms) > 0; i++ {
			share := float64(i) / points
			if took := stat.Quantile(share, stat.Empirical, ms, nil); took >= 0.1 { // a node's answer to itself is off the scale
				series.Points = append(series.Points, chart.Point{X: took, Y: share})
			}
		}
		c.Series = append(c.Series, series)
	}
	return c
}

func (r *run) addRoundTrips(f *figures) {
	const most = 600
	var points []chart.Point
	worst := chart.Point{}
	for _, link := range r.probes {
		if link.MeasuredMs == nil {
			continue
		}
		p := chart.Point{X: link.ModelMs, Y: *link.MeasuredMs}
		if points = append(points, p); len(points) == 1 || max(p.Y-p.X, p.X-p.Y) > max(worst.Y-worst.X, worst.X-worst.Y) {
			worst = p
		}
	}
	if len(points) == 0 {
		return
	}
	note := fmt.Sprintf("%d of %s answered. The furthest from the model was off by %+.2f ms.", len(points), plural(len(r.probes), "probe"), worst.Y-worst.X)
	points = append(slices.Clone(spaced(points, most)), worst)
	longest := 0.0
	for _, p := range points {
		longest = max(longest, p.X)
	}
	f.add("Measured against modelled round trips", note, chart.Chart{
		X: chart.Axis{Label: "modelled, ms"}, Y: chart.Axis{Label: "measured, ms"},
		Series: []chart.Series{
			{Name: "one pair of nodes", Style: chart.Dots, Points: points},
			{Name: "no error", Style: chart.Guide, Points: []chart.Point{{}, {X: longest, Y: longest}}},
		},
	})
}
