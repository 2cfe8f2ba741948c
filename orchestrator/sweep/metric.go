package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/topologies"
)

// stepName is what stands before the dot in a step's metrics.
func stepName(name string, index int) string { return cmp.Or(name, strconv.Itoa(index+1)) }

func flatten(steps []record.Step) map[string]float64 {
	all := map[string]float64{}
	for i, s := range steps {
		for name, value := range s.Metrics {
			all[stepName(s.Name, i)+"."+name] = value
		}
	}
	return all
}

var metricName = regexp.MustCompile(`[A-Za-z_][\w.]*`)

// expecting is a copy of a file whose steps name the metrics in expectations, so that checking it
// finds a metric that will not exist.
func expecting(file *topologies.File, metrics []string) (*topologies.File, error) {
	asking, names := *file, make([]string, len(file.Steps))
	asking.Steps = slices.Clone(file.Steps)
	for i, s := range file.Steps {
		names[i] = stepName(s.Name, i)
	}
	for _, metric := range metrics {
		step, name, _ := strings.Cut(metric, ".")
		i := slices.Index(names, step)
		if name == "" || metricName.FindString(name) != name || slices.Contains(names, strings.Split(name, ".")[0]) && strings.Contains(name, ".") {
			return nil, &topologies.Error{Err: fmt.Errorf("metric %q: write a step's name or number, a dot and a metric, as in after.success", metric)}
		} else if i < 0 {
			return nil, &topologies.Error{Err: fmt.Errorf("metric %q: %w", metric, topologies.Unknown("step", step, names))}
		}
		asking.Steps[i].Expect = append(slices.Clip(asking.Steps[i].Expect), name+" == 0")
	}
	return &asking, nil
}

// tellingMetrics chooses among the metrics that expectations name, and then among the usual ones.
func tellingMetrics(runs []Run) []string {
	const most = 4
	var expected, usual []string
	for _, run := range runs {
		for i, s := range run.steps {
			offer := func(list *[]string, names ...string) {
				for _, name := range names {
					if _, ok := s.Metrics[name]; ok {
						*list = append(*list, stepName(s.Name, i)+"."+name)
					}
				}
			}
			for _, e := range s.Expect {
				offer(&expected, metricName.FindAllString(e.Text, -1)...)
			}
			if offer(&usual, "success", "hops_mean", "latency_p50_ms"); s.Do == "settle" || s.Do == "exec" {
				offer(&usual, "seconds")
			}
		}
	}
	chosen := unique(append(expected, usual...))
	differing := slices.DeleteFunc(slices.Clone(chosen), func(metric string) bool {
		all := spreadOf(runs, metric)
		return all.least == all.most
	})
	if len(differing) > 0 {
		chosen = differing
	}
	return chosen[:min(len(chosen), most)]
}

// allMetrics lists every metric of any run, in the order of the steps.
func allMetrics(runs []Run) (names []string) {
	for _, run := range runs {
		for i, s := range run.steps {
			for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
				names = append(names, stepName(s.Name, i)+"."+name)
			}
		}
	}
	return unique(names)
}

func unique(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		again := seen[name]
		seen[name] = true
		return again
	})
}

// spread is one metric over some runs.
type spread struct {
	samples           int // the runs that have it
	mean, least, most float64
}

func spreadOf(runs []Run, metric string) spread {
	var values []float64
	for _, run := range runs {
		if value, ok := run.Metrics[metric]; ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return spread{}
	}
	least, most := slices.Min(values), slices.Max(values)
	return spread{len(values), min(max(stat.Mean(values, nil), least), most), least, most}
}

// with gives the runs of one setting.
func (r *Result) with(values ...string) (runs []Run) {
	for _, run := range r.Runs {
		if slices.Equal(run.Values, values) {
			runs = append(runs, run)
		}
	}
	return runs
}

// heading shortens an axis's key to its last word, if no other axis ends in that.
func (r *Result) heading(axis int) string {
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	for i, other := range r.axes {
		if i != axis && last(other.Key) == last(r.axes[axis].Key) {
			return r.axes[axis].Key
		}
	}
	return last(r.axes[axis].Key)
}
