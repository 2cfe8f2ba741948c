package sweep

import (
	"bytes"
	"encoding/csv"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// csv gives a row for each run, and a column for each metric of each step. A metric with no samples
// is an empty cell.
func (r *Result) csv() []byte {
	metrics := allMetrics(r.Runs)
	rows := [][]string{slices.Concat([]string{"run"}, r.Keys, []string{"seed", "ok", "error"}, metrics)}
	for _, run := range r.Runs {
		row := slices.Concat([]string{filepath.Base(run.Dir)}, run.Values, []string{strconv.FormatInt(run.Seed, 10), strconv.FormatBool(run.OK), run.Error})
		for _, metric := range metrics {
			cell := ""
			if value, ok := run.Metrics[metric]; ok {
				cell = strconv.FormatFloat(value, 'f', -1, 64)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		for i := range row {
			row[i] = asText(row[i])
		}
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // a buffer takes all
	return out.Bytes()
}

var (
	negative = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	// A spreadsheet may take a semicolon, a tab or a line's end for the start of another cell.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([ "]*[=+\-@])`)
)

// asText puts an apostrophe before what a spreadsheet would run as a formula.
func asText(cell string) string {
	if !strings.ContainsAny(cell, "=+-@") || negative.MatchString(cell) {
		return cell
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}
