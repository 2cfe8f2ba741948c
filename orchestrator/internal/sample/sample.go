// Package sample turns observations into metrics. A metric with no samples is left out.
package sample

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Metrics are a step's figures by name.
type Metrics map[string]float64

// Ms gives a duration in milliseconds.
func Ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Ratio sets a metric to part over whole.
func (m Metrics) Ratio(name string, part, whole float64) {
	if whole > 0 {
		m[name] = part / whole
	}
}

// Share is Ratio for counts.
func (m Metrics) Share(name string, part, whole int) { m.Ratio(name, float64(part), float64(whole)) }

// Mean sets a metric to the mean of values.
func (m Metrics) Mean(name string, values []float64) {
	if len(values) > 0 {
		m[name] = stat.Mean(values, nil)
	}
}

// Quantile sets a metric to the least of values that a share q of them do not exceed. It sorts them.
func (m Metrics) Quantile(name string, q float64, values []float64) {
	if len(values) > 0 {
		slices.Sort(values)
		m[name] = stat.Quantile(q, stat.Empirical, values, nil)
	}
}
