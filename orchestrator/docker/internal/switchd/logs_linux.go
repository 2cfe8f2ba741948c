package switchd

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/proofbox/proofbox/orchestrator/docker/internal/calls"
)

// nextLife is how often a reader of a dead node looks whether it has started again.
const nextLife = 200 * time.Millisecond

func (l *lab) logs(_ context.Context, ask calls.Reading) (calls.None, func(*calls.Stream), error) {
	nodes, err := l.pick(ask.Node)
	return calls.None{}, func(s *calls.Stream) {
		ctx, w := s.Context(), &stamped{Writer: s}
		for read := 0; ; read = max(0, read-1) { // the last container may have had another life since
			l.mu.Lock()
			containers := slices.Clone(nodes[0].containers[read:])
			l.mu.Unlock()
			for _, id := range containers {
				// A container that was removed from outside has taken its log with it.
				_ = l.readLogs(ctx, id, container.LogsOptions{Timestamps: true, Follow: ask.Follow, Since: w.since()}, w)
				read++
			}
			if !ask.Follow || !pause(ctx, nextLife) {
				return
			}
		}
	}, err
}

// pause waits, and reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (l *lab) readLogs(ctx context.Context, id string, options container.LogsOptions, w io.Writer) error {
	options.ShowStdout, options.ShowStderr = true, true
	logs, err := l.engine.ContainerLogs(ctx, id, options)
	if err != nil {
		return err
	}
	defer logs.Close()
	if l.hasTerminal(id) {
		return copyLines(w, logs)
	}
	_, err = stdcopy.StdCopy(w, w, logs)
	return err
}

// stamped takes one piece of a log in each write. It notes the latest time, and makes each piece a line.
type stamped struct {
	io.Writer
	latest time.Time
}

func (s *stamped) Write(piece []byte) (int, error) {
	stamp, _, _ := bytes.Cut(piece, []byte(" "))
	if t, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil && t.After(s.latest) {
		s.latest = t
	}
	_, err := s.Writer.Write(slices.Concat(bytes.TrimSuffix(piece, []byte("\n")), []byte("\n")))
	return len(piece), err
}

func (s *stamped) since() string {
	if s.latest.IsZero() {
		return ""
	}
	return s.latest.Add(time.Nanosecond).Format(time.RFC3339Nano)
}
