package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const lineHeight, sampleWidth vg.Length = 16, 24

// legend flows under a chart like text, where it hides no data.
type legend struct {
	style   text.Style
	entries []entry
}

type entry struct {
	name   string
	x, row vg.Length
	sample func(draw.Canvas)
}

func newLegend(c Chart, room vg.Length) *legend {
	l := &legend{style: text.Style{Color: ink, Font: sans(11), YAlign: text.YCenter, Handler: plot.DefaultTextHandler}}
	var x, row vg.Length
	listed := map[string]bool{"": true}
	add := func(name string, sample func(draw.Canvas)) {
		if listed[name] {
			return
		}
		listed[name], name = true, shorten(name, 60)
		wide := sampleWidth + 4 + 1.12*l.style.Width(name) // a reader may have only a wider font
		if x > 0 && x+wide > room {
			x, row = 0, row+1
		}
		l.entries, x = append(l.entries, entry{name, x, row, sample}), x+wide+14
	}
	for n, s := range c.Series {
		line, mark := c.look(n)
		add(s.Name, func(c draw.Canvas) {
			c.StrokeLine2(line, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
			if mark.Radius > 0 {
				mark.Radius = 3
				c.DrawGlyph(mark, c.Center())
			}
		})
	}
	for _, s := range c.Spans {
		add(s.Name, func(c draw.Canvas) { fillShade(c, c.Min.X, c.Max.X) })
	}
	return l
}

func (l *legend) height() vg.Length {
	if len(l.entries) == 0 {
		return 0
	}
	return (l.entries[len(l.entries)-1].row+1)*lineHeight + 4
}

func (l *legend) draw(c draw.Canvas) {
	for _, e := range l.entries {
		at := vg.Point{X: c.Min.X + e.x, Y: c.Max.Y - (e.row+0.5)*lineHeight}
		box := vg.Rectangle{Min: at.Sub(vg.Point{Y: 5}), Max: at.Add(vg.Point{X: sampleWidth, Y: 5})}
		e.sample(draw.Canvas{Canvas: c.Canvas, Rectangle: box})
		c.FillText(l.style, at.Add(vg.Point{X: sampleWidth + 4, Y: 1}), e.name)
	}
}
