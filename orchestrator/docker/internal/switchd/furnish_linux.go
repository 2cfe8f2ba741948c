package switchd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/docker/docker/api/types/container"
	"golang.org/x/sys/unix"

	"github.com/proofbox/proofbox/orchestrator/docker/internal/plan"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// furnish writes what a node must find when its program starts: names on each start, and files and the
// first content of volumes once. proc is its process's folder.
func (l *lab) furnish(life *life, proc string, c container.InspectResponse) error {
	user, err := ownerOf(proc)
	if err != nil {
		return err
	}
	return amongFiles(proc, func() error {
		program, hosts := life.spec.Program, l.hosts
		if program != nil && program.Tuning.Hosts != nil {
			hosts = strings.Join(program.Tuning.Hosts, "\n") + "\n" + hosts
		}
		if err := writeHosts(hosts); err != nil && !life.node.adopted { // whose root may be read-only
			return err
		}
		if program == nil || program.Adopted {
			return nil
		}
		for _, v := range program.Volumes {
			i := slices.IndexFunc(c.Mounts, func(m container.MountPoint) bool { return m.Destination == path.Clean(v.Path) })
			if i < 0 {
				return fmt.Errorf("its container has no volume at %s", v.Path)
			}
			if err := l.once(c.Mounts[i].Name+v.Source, func() error { return user.fillVolume(v.Path, l.plan.Sources[v.Source]) }); err != nil {
				return err
			}
			if err := l.once(fmt.Sprint(c.Mounts[i].Name, " ", user), func() error { return user.claim(v) }); err != nil {
				return err
			}
		}
		if err := l.once(c.ID, func() error { return user.writeFiles(program.Files, l.plan.Sources) }); err != nil {
			return err
		}
		return protect(program.Volumes)
	})
}

// once runs f the first time that a key is given. Later callers wait for it, and get its result.
func (l *lab) once(key string, f func() error) error {
	l.mu.Lock()
	if l.done[key] == nil {
		l.done[key] = sync.OnceValue(f)
	}
	f = l.done[key]
	l.mu.Unlock()
	return f()
}

// amongFiles runs f on a thread that sees only a container's files, so that no link among them can lead
// out of it. The thread ends with f.
func amongFiles(proc string, f func() error) error {
	ns, err := os.Open(proc + "ns/mnt")
	if err != nil {
		return err
	}
	defer ns.Close()
	done := make(chan error)
	go func() {
		goruntime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(int(ns.Fd()), unix.CLONE_NEWNS)
		}
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}

// endOfHosts parts the lab's names from those that a container came with.
const endOfHosts = "# The names above are the lab's.\n"

func hostsFile(nodes []runtime.Node) string {
	var text strings.Builder
	text.WriteString("127.0.0.1\tlocalhost\n::1\tip6-localhost\n")
	for _, n := range nodes {
		fmt.Fprintf(&text, "%s\t%s\n", n.Addr, strings.Join(namesOf(n), " "))
	}
	return text.String() + endOfHosts
}

func namesOf(n runtime.Node) []string {
	names := []string{n.Name}
	if n.Program != nil {
		for _, name := range append([]string{n.Program.Hostname}, n.Program.Aliases...) {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func writeHosts(hosts string) error {
	own, _ := os.ReadFile("/etc/hosts")
	if _, after, found := bytes.Cut(own, []byte(endOfHosts)); found {
		own = after
	}
	return os.WriteFile("/etc/hosts", append([]byte(hosts), own...), 0o644)
}

// owner is the user that a node's program runs as, who is given all that is copied in.
type owner struct{ uid, gid int }

func ownerOf(proc string) (owner, error) {
	info, err := os.Stat(proc)
	if err != nil {
		return owner{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}, nil
}

func (o owner) fillVolume(root string, entries []plan.Entry) error {
	if entries != nil {
		return o.write(root, entries)
	}
	// Where the image has no such folder the engine makes one for root alone.
	if info, err := os.Stat(root); err != nil || info.Sys().(*syscall.Stat_t).Uid != 0 {
		return err
	}
	return os.Chown(root, o.uid, o.gid)
}

func (o owner) writeFiles(files []runtime.File, sources map[string][]plan.Entry) error {
	for _, f := range files {
		entries := sources[f.Source]
		if f.Source == "" {
			entries = []plan.Entry{{Path: ".", Mode: 0o644, Content: f.Content}}
			if bytes.HasPrefix(f.Content, []byte("#!")) {
				entries[0].Mode = 0o755
			}
		}
		if err := o.write(f.Path, entries); err != nil {
			return err
		}
	}
	return nil
}

func (o owner) write(root string, entries []plan.Entry) error {
	if err := os.MkdirAll(path.Dir(root), 0o755); err != nil {
		return err
	}
	for _, e := range entries {
		var err error
		name := path.Join(root, e.Path)
		switch e.Mode.Type() {
		case fs.ModeDir:
			err = errors.Join(os.MkdirAll(name, 0o700), os.Chmod(name, e.Mode.Perm()))
		case fs.ModeSymlink:
			_ = os.Remove(name)
			err = os.Symlink(string(e.Content), name)
		default:
			_ = os.Remove(name)
			err = errors.Join(os.WriteFile(name, e.Content, 0o600), os.Chmod(name, e.Mode.Perm()))
		}
		if err := cmp.Or(err, os.Lchown(name, o.uid, o.gid)); err != nil {
			return err
		}
	}
	return nil
}

func protect(volumes []runtime.Volume) error {
	for _, v := range volumes {
		if !v.ReadOnly {
			continue
		}
		if err := unix.Mount("", v.Path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""); err != nil {
			return fmt.Errorf("making %s read-only: %w", v.Path, err)
		}
	}
	return nil
}
