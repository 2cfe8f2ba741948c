package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// ErrExists is the error for a run folder that is already there.
var ErrExists = errors.New("a run folder is never overwritten; name another")

// Writer writes a run folder as the run goes.
type Writer struct {
	Dir    string
	Ops    *Stream[Op]
	Events *Stream[Event]
	Rings  *Stream[Rings]
	Links  *Stream[Link]
}

// Create makes a run folder. It accepts a folder that exists only if that is empty.
func Create(dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s exists: %w", dir, ErrExists)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", err, ErrExists)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("making the run folder: %w", err)
	}
	claim, err := os.OpenFile(filepath.Join(dir, OpsFile), os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: %w", dir, ErrExists)
	} else if err != nil {
		return fmt.Errorf("making the run folder: %w", err)
	}
	return claim.Close()
}

// Append opens a run folder for more lines. Errors come from Flush and Close.
func Append(dir string) *Writer {
	return &Writer{
		Dir:    dir,
		Ops:    newStream[Op](filepath.Join(dir, OpsFile)),
		Events: newStream[Event](filepath.Join(dir, EventsFile)),
		Rings:  newStream[Rings](filepath.Join(dir, RingsFile)),
		Links:  newStream[Link](filepath.Join(dir, LinksFile)),
	}
}

// Save replaces result.json in one move, after all lines so far are in their files.
func (w *Writer) Save(r *Result) error {
	if err := errors.Join(w.Ops.flush(), w.Events.flush(), w.Rings.flush(), w.Links.flush()); err != nil {
		return fmt.Errorf("writing the run folder: %w", err)
	}
	text, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	path := filepath.Join(w.Dir, ResultFile)
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o666); err != nil {
		return fmt.Errorf("writing the run folder: %w", err)
	}
	return os.Rename(path+".new", path)
}

// Close ends all streams.
func (w *Writer) Close() error {
	return errors.Join(w.Ops.close(), w.Events.close(), w.Rings.close(), w.Links.close())
}

// flushEvery bounds what a killed run loses, and how far a live view lags.
const flushEvery = 200 * time.Millisecond

// Stream is one file of JSON lines. Lines are encoded on a goroutine of its own, off the lab's.
type Stream[T Op | Event | Rings | Link] struct {
	mu      sync.Mutex
	waiting []T
	flushes chan chan error
}

func newStream[T Op | Event | Rings | Link](path string) *Stream[T] {
	s := &Stream[T]{flushes: make(chan chan error)}
	go s.drain(path)
	return s
}

// Add queues a line.
func (s *Stream[T]) Add(line T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, line)
}

func (s *Stream[T]) drain(path string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err == nil { // otherwise each flush reports it
		defer file.Close()
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	encoder := json.NewEncoder(buffer)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	var lines []T
	for open := true; open; {
		var reply chan error
		select {
		case reply, open = <-s.flushes:
		case <-ticker.C:
		}
		s.mu.Lock()
		lines, s.waiting = s.waiting, lines[:0]
		s.mu.Unlock()
		for i := 0; i < len(lines) && err == nil; i++ {
			err = encoder.Encode(&lines[i])
		}
		if err == nil {
			err = buffer.Flush()
		}
		if reply != nil {
			reply <- err
		}
	}
}

func (s *Stream[T]) flush() error {
	reply := make(chan error)
	s.flushes <- reply
	return <-reply
}

func (s *Stream[T]) close() error {
	defer close(s.flushes)
	return s.flush()
}
