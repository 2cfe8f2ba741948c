// Package chart draws the charts of reports and sweeps as SVG, all in one style. Series differ in
// shape and dash as well as in colour.
package chart

import (
	"bytes"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Chart is some series on one pair of axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	Spans  []Span // shaded stretches of X
}

// Axis says how one direction is scaled. It covers at least the data.
type Axis struct {
	Label   string
	Include []float64 // values that it covers, whatever the data
	Share   bool      // values from 0 to 1, labelled as percentages
	Log     bool
	Names   []string // labels for 0, 1, 2 and so on, in place of numbers
}

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Marked Style = iota // a line with a mark at each point
	Line
	Stairs // each value holds until the next
	Dots
	Bars
	Guide // a thin grey line to compare with
)

// Series is a named sequence of points. A point whose Y is NaN breaks its line.
type Series struct {
	Name   string
	Style  Style
	Points []Point
}

// Point is a value, with the distances down to the least and up to the greatest of its samples.
type Point struct{ X, Y, Below, Above float64 }

// Gap breaks a line.
var Gap = Point{Y: math.NaN()}

// Span is a stretch of the X axis. Spans of one name share an entry in the legend.
type Span struct {
	Name     string
	From, To float64
}

// The size of one chart without its legend, and the margin around it.
const width, height, margin vg.Length = 400, 230, 8

// SVG draws charts two abreast, over the legend of the first. The result is an svg element, which
// can stand in a page or be a file.
func SVG(charts ...Chart) []byte {
	columns := min(len(charts), 2)
	rows := (len(charts) + columns - 1) / columns
	wide := vg.Length(columns) * width
	key := newLegend(charts[0], wide-2*margin)
	svg := vgsvg.New(wide, vg.Length(rows)*height+key.height())
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	key.draw(draw.Crop(canvas, margin, 0, 0, -vg.Length(rows)*height))
	tiles := draw.Tiles{Rows: rows, Cols: columns}
	for i, c := range charts {
		tile := tiles.At(draw.Crop(canvas, 0, 0, key.height(), 0), i%columns, i/columns)
		c.plot().Draw(draw.Crop(tile, margin, -margin, margin, -margin))
	}
	var out bytes.Buffer
	_, _ = svg.WriteTo(&out) // a buffer takes all
	text := out.Bytes()[bytes.Index(out.Bytes(), []byte("<svg")):]
	// Arial and Helvetica have the metrics of the font with which the text was laid out.
	return bytes.ReplaceAll(text, []byte("Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal"), []byte("Liberation Sans,Arial,Helvetica,sans-serif"))
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (c Chart) plot() *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.TextStyle.Color, p.Title.Padding = c.Title, sans(13), ink, 8
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, faint
	p.Add(shading(c.Spans), grid)
	xs, ys := slices.Clone(c.X.Include), slices.Clone(c.Y.Include)
	for i, s := range c.Series {
		p.Add(c.plotters(i)...)
		for _, point := range s.Points {
			if !math.IsNaN(point.Y) {
				xs, ys = append(xs, point.X), append(ys, point.Y-point.Below, point.Y+point.Above)
			}
		}
	}
	c.X.apply(&p.X, xs)
	c.Y.apply(&p.Y, ys)
	return p
}
