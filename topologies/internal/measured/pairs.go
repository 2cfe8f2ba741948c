package measured

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/proofbox/proofbox/topologies/internal/names"
)

// The words by which a heading names a list's columns, the likeliest first.
var (
	fromWords  = []string{"source", "src", "from", "origin", "sender"}
	toWords    = []string{"destination", "dst", "dest", "to", "target", "receiver"}
	delayWords = []string{"avg", "average", "mean", "median", "p50", "rtt", "latency", "delay", "ping", "owd"}
	// A column with one of these holds some other figure.
	otherWords = []string{"max", "mdev", "stddev", "std", "jitter", "loss", "p90", "p95", "p99"}
)

// words splits a heading such as "avgRTT (ms)" into lower-case words.
func words(heading string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range heading {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// column finds the first column, of those not taken, that has the likeliest word; or -1.
func (t *table) column(wanted []string, taken ...int) int {
	for _, word := range wanted {
		for i, heading := range t.heading.cells {
			has := words(heading)
			other := slices.ContainsFunc(has, func(w string) bool { return slices.Contains(otherWords, w) })
			if slices.Contains(has, word) && !other && !slices.Contains(taken, i) {
				return i
			}
		}
	}
	return -1
}

// ends returns the columns that name a pair's sites, and whether the heading says so.
func (t *table) ends() (from, to int, named bool) {
	from = t.column(fromWords)
	if to = t.column(toWords, from); from < 0 || to < 0 {
		return 0, 1, false
	}
	return from, to, true
}

// isPairs tells a list with a row for each pair from a matrix.
func (t *table) isPairs() bool {
	width := commonest(t.body, row.width)
	if _, _, named := t.ends(); named && t.heading.width() >= max(width, 3) || width >= 3 && t.textColumn(0) && t.textColumn(1) {
		return true
	}
	if width != 3 || len(t.body) < 3 || t.textColumn(0) {
		return false
	}
	// Three columns of numbers. In a matrix the diagonal is each row's least value, or a gap.
	square := t.body[max(len(t.body)-3, 0):]
	for i, r := range square {
		own, err := strconv.Atoi(r.cell(i))
		for _, cell := range r.cells {
			if other, _ := strconv.Atoi(cell); err == nil && other > 0 && other < own {
				return isSiteNumbers(t.body)
			}
		}
	}
	return len(t.body) > 4 && isSiteNumbers(t.body)
}

func isSiteNumbers(rows []row) bool {
	return !slices.ContainsFunc(rows, func(r row) bool {
		return r.cell(0) == "" || r.cell(1) == "" || strings.ContainsAny(r.cell(0)+r.cell(1), ".,")
	})
}

// pairs reads a list with a row for each pair. A pair that is listed several times takes its median.
func (t *table) pairs(options Options) (*matrix, error) {
	from, to, named := t.ends()
	width := commonest(t.body, row.width)
	if t.heading.width() < width || !named && t.heading.width() > width {
		t.heading = row{} // a title
	}
	width = max(width, t.heading.width())
	if err := checkWidths(t.body, width, func(int) bool { return false }); err != nil {
		return nil, err
	}
	value := t.column(delayWords, from, to)
	if value < 0 && width == 3 {
		value = 3 - from - to
	} else if value < 0 {
		return nil, errorf(max(t.heading.line, 1), "it is not clear which column holds the delay; head three of them source, destination and rtt")
	}

	values := make([]row, len(t.body))
	for i, r := range t.body {
		values[i] = r.from(value)
		values[i].cells = values[i].cells[:min(len(values[i].cells), 1)]
	}
	numbers, err := notationOf(values, t.separator)
	if err != nil {
		return nil, err
	}
	own := optionsOf(t.heading.cell(value))
	numbers.unit = own.Unit
	var list pairList
	for _, r := range t.body {
		delay, err := numbers.delay(r.cell(value), r.line)
		if err == nil {
			err = list.add(r.cell(from), r.cell(to), delay, r.line)
		}
		if err != nil {
			return nil, err
		}
	}
	own.Unit = numbers.unit
	return list.matrix(options, own)
}

// optionsOf reads what a heading such as "one_way_us" says of the values under it.
func optionsOf(heading string) (own Options) {
	has := words(heading)
	for _, word := range has {
		if unit, ok := unitsByName[word]; ok {
			own.Unit = unit
		}
	}
	if slices.Contains(has, "owd") || strings.Contains(strings.Join(has, ""), "oneway") {
		own.Values = "one-way"
	}
	return own
}

// pairList gathers measurements, and the sites that they name.
type pairList struct {
	sites    []Site
	index    map[string]int // by each spelling seen, and by folded name
	measured []pair
	mentions []float64 // how many pairs name each site
	lines    []int     // and the line of the first
}

type pair struct {
	from, to int
	delay    float64
}

func (l *pairList) add(from, to string, delay float64, line int) error {
	if from == "" || to == "" {
		return errorf(line, "a pair lacks one of its sites")
	}
	if p := (pair{l.site(from, line), l.site(to, line), delay}); delay > 0 {
		l.measured = append(l.measured, p)
	}
	if len(l.sites) > MaxSites {
		return tooManySites(line)
	}
	return nil
}

func (l *pairList) site(name string, line int) int {
	if l.index == nil {
		l.index = map[string]int{}
	}
	i, ok := l.index[name]
	if !ok {
		if i, ok = l.index[names.Fold(name)]; !ok {
			i = len(l.sites)
			l.sites, l.mentions, l.lines = append(l.sites, Site{Name: name}), append(l.mentions, 0), append(l.lines, line)
		}
		l.index[name], l.index[names.Fold(name)] = i, i
	}
	l.mentions[i]++
	return i
}

// checkSpelling refuses a name that stands once in a list of all pairs: it is a slip for another.
func (l *pairList) checkSpelling() error {
	slip := slices.Index(l.mentions, 1)
	if slip < 0 || median(slices.Clone(l.mentions)) < float64(max(len(l.sites)-2, 4)) {
		return nil
	}
	var others []string
	for i, site := range l.sites {
		if i != slip {
			others = append(others, site.Name)
		}
	}
	return errorf(l.lines[slip], "only this line has the %v", names.Unknown("site", l.sites[slip].Name, others))
}

func (l *pairList) matrix(stated, own Options) (*matrix, error) {
	if err := l.checkSpelling(); err != nil {
		return nil, err
	}
	m, err := newMatrix(l.sites)
	if err != nil {
		return nil, err
	}
	repeated := map[[2]int][]float64{}
	for _, p := range l.measured {
		cell, key := &m.row(p.from)[p.to], [2]int{p.from, p.to}
		if *cell != 0 {
			repeated[key] = append(repeated[key], *cell)
		}
		*cell = p.delay
	}
	for key, earlier := range repeated {
		cell := &m.row(key[0])[key[1]]
		*cell = median(append(earlier, *cell))
	}
	return m, m.scale(stated, own)
}
