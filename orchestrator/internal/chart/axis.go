package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"

	"github.com/proofbox/proofbox/orchestrator/internal/expect"
)

// apply styles an axis, and fits it to its values.
func (a Axis) apply(axis *plot.Axis, values []float64) {
	axis.Label.Text, axis.Label.Padding, axis.Padding = a.Label, 4, 4
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sans(11), muted
	axis.Tick.Label.Font, axis.Tick.Label.Color = sans(11), ink
	axis.Color, axis.Tick.Color, axis.Tick.Length = muted, muted, 4
	if len(values) == 0 {
		values = []float64{0}
	}
	least, most := slices.Min(values), slices.Max(values)
	var ticks plot.ConstantTicks
	switch {
	case a.Names != nil:
		least, most = -0.5, float64(len(a.Names))-0.5
		for i, name := range a.Names {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(name, 66/len(a.Names))})
		}
	case a.Log && least > 0 && most >= 10*least:
		axis.Scale = plot.LogScale{}
		least, most = least/1.2, most*1.2
		for power := math.Ceil(math.Log10(least)); power <= math.Log10(most); power++ {
			ticks = append(ticks, a.tick(math.Pow(10, power)))
		}
	default:
		if most-least <= 1e-9*max(math.Abs(most), 1) { // too close for labels to tell apart
			least, most = min(least, 0), max(most, 1)
		}
		gap := roundGap(most - least)
		first, last := math.Floor(least/gap+1e-9), math.Ceil(most/gap-1e-9)
		least, most = first*gap, last*gap
		for i := range int(last-first) + 1 {
			ticks = append(ticks, a.tick((first+float64(i))*gap))
		}
	}
	axis.Min, axis.Max, axis.Tick.Marker = least, most, ticks
}

// roundGap is 1, 2 or 5 times a power of ten, such that a range holds at most seven of it.
func roundGap(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/7)))
	for _, times := range []float64{1, 2, 5} {
		if span <= 7*times*power {
			return times * power
		}
	}
	return 10 * power
}

func (a Axis) tick(value float64) plot.Tick {
	if a.Share {
		return plot.Tick{Value: value, Label: expect.Number(100*value) + "%"}
	}
	return plot.Tick{Value: value, Label: expect.Number(value)}
}

// Whole gives an axis a label for each whole number from 0 to most.
func Whole(label string, most int) Axis {
	axis := Axis{Label: label}
	for i := range most + 1 {
		axis.Names = append(axis.Names, strconv.Itoa(i))
	}
	return axis
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > max(most, 4) {
		return string(runes[:max(most, 4)-1]) + "…"
	}
	return text
}
