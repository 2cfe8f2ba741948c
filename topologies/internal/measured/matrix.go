package measured

import (
	"slices"
	"strconv"
	"strings"

	"github.com/proofbox/proofbox/topologies/internal/names"
)

// matrix reads a square table, whose columns, rows, both or neither may have labels.
func (t *table) matrix(options Options) (*matrix, error) {
	if len(t.body) > MaxSites+1 || t.body[0].width() > MaxSites+1 {
		return nil, tooManySites(0)
	}
	t.moveLabelsFirst()
	labelled := t.findLabels()
	first := 0
	if labelled {
		first = 1
	}
	columns := t.columnLabels(labelled)
	n := len(columns)
	sites := make([]Site, n)
	index := map[string]int{}
	for i, name := range columns {
		line := t.heading.line
		if t.heading.cells == nil && i < len(t.body) {
			line = t.body[i].line
		}
		if _, twice := index[names.Fold(name)]; twice || name == "" {
			return nil, errorf(line, "each site needs a name of its own, and site %d is named %.80q", i+1, name)
		}
		sites[i].Name, index[names.Fold(name)] = name, i
	}

	siteOf := make([]int, len(t.body))
	values := make([]row, len(t.body))
	lineOf := make([]int, n)
	emptyDiagonal := true
	for i, r := range t.body {
		site, known := i, i < n
		if labelled {
			site, known = index[names.Fold(r.cells[0])]
		}
		switch {
		case !known && labelled:
			return nil, errorf(r.line, "%v", names.Unknown("site", r.cells[0], columns))
		case !known:
			return nil, errorf(r.line, "the matrix has more rows than its %d columns", n)
		case lineOf[site] != 0:
			return nil, errorf(r.line, "site %q already has a row, on line %d", columns[site], lineOf[site])
		}
		siteOf[i], values[i], lineOf[site] = site, r.from(first), r.line
		emptyDiagonal = emptyDiagonal && values[i].cell(site) == ""
	}
	// An editor may have trimmed the separator before the last cell of an empty diagonal.
	trimmed := func(i int) bool { return emptyDiagonal && siteOf[i] == n-1 && values[i].width() == n-1 }
	if err := checkWidths(t.body, first+n, trimmed); err != nil {
		return nil, err
	}
	if missing := slices.Index(lineOf, 0); missing >= 0 {
		return nil, errorf(t.body[len(t.body)-1].line, "the matrix has %d columns and %d rows; site %q has no row", n, len(t.body), columns[missing])
	}

	m, err := newMatrix(sites)
	if err != nil {
		return nil, err
	}
	numbers, err := notationOf(values, t.separator)
	if err != nil {
		return nil, err
	}
	for i, r := range values {
		delays := m.row(siteOf[i])
		for to := range delays {
			if delays[to], err = numbers.delay(r.cell(to), r.line); err != nil {
				return nil, err
			}
		}
	}
	if !labelled && t.heading.cells == nil {
		if err := m.checkDiagonal(t.body[0].line); err != nil {
			return nil, err
		}
	}
	return m, m.scale(options, Options{Unit: numbers.unit})
}

// findLabels reports whether the rows have labels. Where labels are numbers, which only the table's
// shape tells from delays, it also moves the columns' from the body to the heading.
func (t *table) findLabels() bool {
	top, rows := t.body[0], len(t.body)
	width := commonest(t.body, row.width)
	var left, diagonal []string
	for i, r := range t.body {
		left, diagonal = append(left, r.cell(0)), append(diagonal, r.cell(i))
	}
	across := top.filled()
	gaps := !slices.ContainsFunc(diagonal[1:], func(cell string) bool { return !isGap(cell) })
	corner := rows > 2 && len(across) == rows && t.heading.width() < rows && !isNumber(left[0]) && !t.textColumn(0) &&
		(isSequence(across[1:]) || !gaps && sameWholeNumbers(across[1:], left[1:]))
	if corner || rows == width+1 && len(across) == width && isSequence(across) {
		t.heading, t.body = top, t.body[1:]
		return corner
	}
	return t.textColumn(0) || width == rows+1 && isSequence(left)
}

func sameWholeNumbers(a, b []string) bool {
	return !strings.ContainsAny(strings.Join(a, ""), ".,") && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// moveLabelsFirst finds the rows' labels under a heading, in whichever column they are.
func (t *table) moveLabelsFirst() {
	column := slices.IndexFunc(t.body[0].cells, isText)
	if column <= 0 || column >= len(t.heading.cells) || !t.textColumn(column) {
		return
	}
	for _, r := range append([]row{t.heading}, t.body...) {
		if column < len(r.cells) {
			label := r.cells[column]
			copy(r.cells[1:], r.cells[:column])
			r.cells[0] = label
		}
	}
}

// checkDiagonal refuses a matrix without labels whose diagonal looks like any other cells, as does a triangle
// that was saved without its diagonal, or a table of something else.
func (m *matrix) checkDiagonal(line int) error {
	usual := 0
	for site := range m.sites {
		others := slices.DeleteFunc(slices.Clone(m.row(site)), func(delay float64) bool { return delay == 0 })
		if own := m.row(site)[site]; own > 0 && own >= median(others) {
			usual++
		}
	}
	if 3*usual >= len(m.sites) && len(m.sites) > 1 {
		return errorf(line, "the diagonal holds delays as long as the others; give the matrix labels, or write 0 for each site's delay to itself")
	}
	return nil
}

// isSequence reports whether cells hold the numbers from 0, or from 1, in any order.
func isSequence(cells []string) bool {
	numbers := make([]int, len(cells))
	for i, cell := range cells {
		var err error
		if numbers[i], err = strconv.Atoi(cell); err != nil {
			return false
		}
	}
	slices.Sort(numbers)
	n := len(numbers)
	return n > 1 && len(slices.Compact(numbers)) == n && numbers[n-1]-numbers[0] == n-1 && (numbers[0] == 0 || numbers[0] == 1)
}

// columnLabels names the sites: by the heading, else by the rows' labels, else 1, 2, ...
// It drops a heading that turns out to be a title with separators in it.
func (t *table) columnLabels(rowsLabelled bool) []string {
	heading := t.heading.filled()
	width := commonest(t.body, row.width)
	if slices.ContainsFunc(t.body, func(r row) bool { return r.width() == len(t.body) }) && !rowsLabelled {
		width = max(width, len(t.body)) // the other rows end in gaps
	}
	var labels []string
	if !rowsLabelled {
		if len(heading) == width || len(heading) > 2 && len(heading) >= width-1 && len(heading) <= width+1 && t.separator != ' ' {
			return heading
		}
		t.heading = row{}
		for i := range width {
			labels = append(labels, strconv.Itoa(i+1))
		}
		return labels
	}
	isLabel := map[string]bool{}
	for _, r := range t.body {
		labels, isLabel[names.Fold(r.cells[0])] = append(labels, r.cells[0]), true
	}
	switch {
	case !slices.ContainsFunc(heading, func(cell string) bool { return isLabel[names.Fold(cell)] }) && len(heading) != width:
		t.heading = row{}
		return labels
	case heading[0] != "" && (isLabel[names.Fold(heading[0])] || len(heading) == width-1 && len(heading) == len(labels) && t.separator == ' '):
		return heading // it has no corner cell, as R writes it
	}
	return heading[1:]
}
