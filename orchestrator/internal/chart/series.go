package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	ink   = color.Gray{0x24}
	muted = color.Gray{0x66}
	faint = color.Gray{0xe2}
	shade = color.RGBA{0xfb, 0xe9, 0xe4, 0xff}

	// colours are from Okabe and Ito's set, which the colour-blind can tell apart.
	colours = []color.RGBA{{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x24, 0x24, 0x24, 0xff}}
	shapes  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, corners{3, 90}, corners{4, 0}, corners{3, 270}, corners{3, 0}}
	dashes  = [][]vg.Length{nil, {6, 3}, {2, 2}, {8, 2, 2, 2}, {4, 5}}
)

// corners is a filled regular polygon, with its first corner at an angle in degrees.
type corners struct{ count, first float64 }

func (g corners) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	points := make([]vg.Point, int(g.count))
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * (g.first/360 + float64(i)/g.count))
		points[i] = at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(1.4 * style.Radius))
	}
	c.FillPolygon(style.Color, points)
}

// look gives the line and the mark of a chart's nth series. It lacks one if that has no size.
func (c Chart) look(n int) (line draw.LineStyle, mark draw.GlyphStyle) {
	colour := colours[n%len(colours)]
	line = draw.LineStyle{Color: colour, Width: 1.6, Dashes: dashes[n%len(dashes)]}
	mark = draw.GlyphStyle{Color: colour, Radius: 2.8, Shape: shapes[n%len(shapes)]}
	if len(c.Series[n].Points) > 60 {
		mark.Radius = 1.7
	}
	switch c.Series[n].Style {
	case Line, Stairs:
		mark.Radius = 0
	case Dots, Bars:
		line.Width = 0
	case Guide:
		line, mark.Radius = draw.LineStyle{Color: muted, Width: 0.7, Dashes: dashes[1]}, 0
	}
	return line, mark
}

// plotters draw a chart's nth series.
func (c Chart) plotters(n int) (all []plot.Plotter) {
	s := c.Series[n]
	line, mark := c.look(n)
	aside := 0.0 // series stand side by side over a name, unless lines join them
	if c.X.Names != nil && line.Width == 0 {
		aside = 0.8 / float64(len(c.Series))
	}
	var stretch, points plotter.XYs
	var spread plotter.YErrors
	for _, p := range append(slices.Clone(s.Points), Gap) {
		if !math.IsNaN(p.Y) {
			xy := plotter.XY{X: p.X + aside*(float64(n)-float64(len(c.Series)-1)/2), Y: p.Y}
			stretch, points = append(stretch, xy), append(points, xy)
			spread = append(spread, struct{ Low, High float64 }{p.Below, p.Above})
			continue
		}
		if len(stretch) > 1 && line.Width > 0 {
			joined := &plotter.Line{XYs: stretch, LineStyle: line}
			if s.Style == Stairs {
				joined.StepStyle = plotter.PostStep
			}
			all = append(all, joined)
		}
		stretch = nil
	}
	if slices.ContainsFunc(s.Points, func(p Point) bool { return p.Below+p.Above > 0 }) {
		all = append(all, &plotter.YErrorBars{XYs: points, YErrors: spread, LineStyle: draw.LineStyle{Color: line.Color, Width: 1}, CapWidth: 6})
	}
	if s.Style == Bars {
		pale := color.NRGBA(colours[n%len(colours)])
		pale.A = 0x90
		for _, p := range points {
			left, right := p.X-0.45*aside, p.X+0.45*aside
			all = append(all, &plotter.Polygon{XYs: []plotter.XYs{{{X: left}, {X: left, Y: p.Y}, {X: right, Y: p.Y}, {X: right}}}, Color: pale})
		}
	}
	if mark.Radius > 0 {
		all = append(all, &plotter.Scatter{XYs: points, GlyphStyle: mark})
	}
	return all
}

// shading draws spans behind everything else.
type shading []Span

func (spans shading) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	for _, s := range spans {
		fillShade(c, x(s.From), max(x(s.To), x(s.From)+1))
	}
}

func fillShade(c draw.Canvas, left, right vg.Length) {
	c.SetColor(shade)
	c.Fill(vg.Rectangle{Min: vg.Point{X: left, Y: c.Min.Y}, Max: vg.Point{X: right, Y: c.Max.Y}}.Path())
}
