package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// Bounds on the journal: the lines of each kind, and the bytes of one.
const mostEvents, mostLogLines, longestLine = 2000, 6000, 300

// journal is what the lab did and what its nodes wrote, in order of time.
type journal struct {
	Lines   []line `json:"lines"`
	Omitted int    `json:"omitted"`
}

type line struct {
	instant
	Node string `json:"node,omitempty"` // empty for what the lab did
	Text string `json:"text"`
}

func (r *run) journal() (*journal, error) {
	var lines []line
	for _, e := range r.events {
		lines = append(lines, line{instant: instant{e.At, e.Step}, Text: clip(r.describe(e), 4*longestLine)})
	}
	for i, s := range r.rings {
		if i == 0 || s.Count != r.rings[i-1].Count {
			lines = append(lines, line{instant: instant{s.At, s.Step}, Text: plural(s.Count, "ring")})
		}
	}
	for _, b := range r.batches {
		for _, op := range b.misses {
			if op.Detail != "" {
				lines = append(lines, line{instant{op.End, op.Step}, op.Source, clip(b.name()+" "+op.Outcome+": "+op.Detail, longestLine)})
			}
		}
	}
	j := &journal{Lines: spaced(lines, mostEvents), Omitted: max(len(lines)-mostEvents, 0)}
	if err := r.addLogs(j); err != nil {
		return nil, fmt.Errorf("%s: %w: %w", r.Dir, record.ErrTruncated, err)
	}
	slices.SortStableFunc(j.Lines, func(a, b line) int { return cmp.Or(cmp.Compare(a.At, b.At), a.Step-b.Step) })
	return j, nil
}

func (r *run) describe(e record.Event) string {
	switch e.Is {
	case record.EventStep:
		return "step " + r.stepTitle(e.Step)
	case record.EventFault:
		return r.describeFault(e)
	case record.EventHeal:
		return "heal of " + plural(len(e.Healed), "fault")
	}
	return strings.TrimSuffix(e.Is+" of "+r.names(e.Nodes)+": "+e.Text, ": ")
}

// addLogs gives each node an equal share of the journal.
func (r *run) addLogs(j *journal) error {
	dir := filepath.Join(r.Dir, record.LogsDir)
	logs, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A folder may come from someone else, so a link in it is not followed.
	logs = slices.DeleteFunc(logs, func(log fs.DirEntry) bool { return !log.Type().IsRegular() || filepath.Ext(log.Name()) != ".log" })
	for _, log := range logs {
		file, err := os.Open(filepath.Join(dir, log.Name()))
		if err != nil {
			return err
		}
		err = r.addLog(j, strings.TrimSuffix(log.Name(), ".log"), file, max(mostLogLines/len(logs), 1))
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

var terminalCodes = regexp.MustCompile("\x1b\\[[0-9;]*[a-zA-Z]")

// addLog adds at most so many lines of a log. It keeps the first lines of every step, which are the
// ones that answer a fault.
func (r *run) addLog(j *journal, node string, log io.Reader, most int) error {
	byStep := make([][]line, len(r.Script)+1)
	reader, at, total := bufio.NewReader(log), instant{Step: -1}, 0
	for inLine := false; ; {
		text, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		rest := inLine
		if inLine = more; rest {
			continue
		}
		words := string(text)
		stamp, after, _ := strings.Cut(words, " ")
		if when, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			at.At, words = milli(when.Sub(r.Started).Seconds()), after
		}
		for at.Step+1 < len(r.Script) && r.Script[at.Step+1].Begun && r.Script[at.Step+1].Start <= at.At {
			at.Step++
		}
		if total++; len(byStep[at.Step+1]) < most {
			byStep[at.Step+1] = append(byStep[at.Step+1], line{at, node, clip(terminalCodes.ReplaceAllString(words, ""), longestLine)})
		}
	}
	slices.SortStableFunc(byStep, func(a, b []line) int { return len(a) - len(b) }) // quiet steps leave their share to the others
	for i, lines := range byStep {
		lines = lines[:min(len(lines), most/(len(byStep)-i))]
		j.Lines, most, total = append(j.Lines, lines...), most-len(lines), total-len(lines)
	}
	j.Omitted += total
	return nil
}
