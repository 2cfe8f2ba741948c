package switchd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// This file holds what only the services of a Compose file ask of a switch.

// endedWell reports whether a life's program has finished its work, as it may.
func (life *life) endedWell() bool {
	return life.spec.Program != nil && life.spec.Program.MayEnd && life.exit == exit{}
}

// persist starts a program again each time that it exits before it is ready, for up to 30 s.
// It returns the last life, and what became of it.
func (l *lab) persist(ctx context.Context, life *life, err error) (*life, error) {
	program := life.spec.Program
	if program == nil || !program.Persist {
		return life, err
	}
	deadline := time.Now().Add(defaultWithin)
	for wait := 100 * time.Millisecond; err != nil && ctx.Err() == nil && time.Now().Add(wait).Before(deadline); wait = min(2*wait, 2*time.Second) {
		pause(life.running, time.Second) // the engine is slow to report an exit
		if ended, ok := errors.AsType[exit](context.Cause(life.running)); !ok || ended.outside || !pause(ctx, wait) {
			break
		}
		id, next := life.container, l.begin(life.node)
		if next == nil {
			break
		}
		life = next
		if err = l.work(ctx, func(ctx context.Context) error { return l.run(ctx, next, id) }); err == nil {
			err = l.awaitReady(ctx, life)
		}
	}
	return life, err
}

// mountLate makes a program's binds, and its root read-only. It comes after the wait for other nodes,
// which may write what is bound.
func (l *lab) mountLate(_ context.Context, life *life) error {
	program, proc := life.spec.Program, fmt.Sprintf("/proc/%d/", life.pid)
	user, err := ownerOf(proc)
	if err != nil {
		return err
	}
	return amongFiles(proc, func() error {
		for _, b := range program.Binds {
			if err := user.bind(b); err != nil {
				return fmt.Errorf("mounting %s: %w", b.To, err)
			}
		}
		if program.Tuning.ReadOnly {
			return protect([]runtime.Volume{{Path: "/", ReadOnly: true}})
		}
		return nil
	})
}

func (o owner) bind(b runtime.Bind) error {
	from, err := os.Stat(b.From)
	if errors.Is(err, fs.ErrNotExist) {
		if err = cmp.Or(os.MkdirAll(b.From, 0o755), os.Chown(b.From, o.uid, o.gid)); err == nil {
			from, err = os.Stat(b.From)
		}
	}
	if err != nil {
		return err
	}
	to, err := os.Stat(b.To)
	switch {
	case err == nil && os.SameFile(from, to):
		return nil // an earlier try has made it
	case err != nil && from.IsDir():
		err = os.MkdirAll(b.To, 0o755)
	case err != nil:
		err = cmp.Or(os.MkdirAll(path.Dir(b.To), 0o755), os.WriteFile(b.To, nil, 0o644))
	}
	if err == nil {
		err = unix.Mount(b.From, b.To, "", unix.MS_BIND, "")
	}
	return cmp.Or(err, protect([]runtime.Volume{{Path: b.To, ReadOnly: b.ReadOnly && err == nil}}))
}

// claim gives a user what a node that runs as root was given of a shared volume, by coming first.
func (o owner) claim(v runtime.Volume) error {
	if o.uid == 0 || v.Shared == "" {
		return nil
	}
	return filepath.WalkDir(v.Path, func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // its other users are at work in it
		}
		if info, err := d.Info(); err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
			_ = os.Lchown(name, o.uid, o.gid)
		}
		if v.Source == "" {
			return fs.SkipAll // the rest is the image's
		}
		return nil
	})
}

// hasTerminal reports whether a container's output goes to a terminal, and so comes as plain lines.
func (l *lab) hasTerminal(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.nodes, func(n *node) bool {
		return n.spec.Program != nil && n.spec.Program.Tuning.Terminal && slices.Contains(n.containers, id)
	})
}

// copyLines writes each line by itself, without a terminal's carriage return.
func copyLines(w io.Writer, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if _, err := fmt.Fprintf(w, "%s\n", lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
