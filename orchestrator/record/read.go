package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Why a folder cannot be read as a run.
var (
	ErrForeign   = errors.New("not a Proofbox run folder")
	ErrTruncated = errors.New("the run folder is truncated or damaged")
	ErrNewer     = errors.New("the run folder is from a newer Proofbox")
)

// Run is a run folder, opened for reading.
type Run struct {
	Dir string
	Result
}

// Open reads a folder's result. A run that was killed, or is still going, opens too.
func Open(dir string) (*Run, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrForeign, err)
	}
	text, err := os.ReadFile(filepath.Join(dir, ResultFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w: it has no %s", dir, unreadable(dir), ResultFile)
	}
	var head struct{ Format int }
	if json.Unmarshal(text, &head) == nil && head.Format > Format {
		return nil, fmt.Errorf("%s: %w: it has format %d, and this release reads up to %d", dir, ErrNewer, head.Format, Format)
	}
	run := &Run{Dir: dir}
	if err := json.Unmarshal(text, &run.Result); err != nil {
		return nil, fmt.Errorf("%s: %w: %s: %w", dir, unreadable(dir), ResultFile, err)
	}
	if run.Format < 1 || run.Runtime == "" {
		return nil, fmt.Errorf("%s: %w: its %s is another program's", dir, ErrForeign, ResultFile)
	}
	for _, name := range []string{TopologyFile, OpsFile, EventsFile, RingsFile, LinksFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("%s: %w: it has no %s", dir, ErrTruncated, name)
		}
	}
	return run, nil
}

// unreadable tells a damaged run folder from some other folder.
func unreadable(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, OpsFile)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		return ErrForeign
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return ErrForeign
	}
	return ErrTruncated
}

// Ops calls f with each operation, in the order in which they ended.
func (r *Run) Ops(f func(Op)) error { return lines(r, OpsFile, f) }

// Events calls f with each event.
func (r *Run) Events(f func(Event)) error { return lines(r, EventsFile, f) }

// Rings calls f with each change of ring membership.
func (r *Run) Rings(f func(Rings)) error { return lines(r, RingsFile, f) }

// Probes calls f with each probed link.
func (r *Run) Probes(f func(Link)) error { return lines(r, LinksFile, f) }

// lines reads a stream. Only a run that has not finished may end in half a line.
func lines[T Op | Event | Rings | Link](r *Run, name string, f func(T)) error {
	file, err := os.Open(filepath.Join(r.Dir, name))
	if err != nil {
		return fmt.Errorf("%s: %w: %w", r.Dir, ErrTruncated, err)
	}
	defer file.Close()
	decoder := json.NewDecoder(bufio.NewReaderSize(file, 1<<16))
	for n := 1; ; n++ {
		var line T
		switch err := decoder.Decode(&line); {
		case err == nil:
			f(line)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF) && !r.Finished:
			return nil
		default:
			return fmt.Errorf("%s: %w: %s, line %d: %w", r.Dir, ErrTruncated, name, n, err)
		}
	}
}
