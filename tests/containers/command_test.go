// Package containers tests, through the built command, that labs start, end and leave nothing, whatever
// happens to them; and that the command works however it was installed.
package containers

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/sure"
)

// programs is a folder that any user can read.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "proofbox-programs-"); err != nil || os.Chmod(programs, 0o755) != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

// install installs the command in a folder of its own, and returns its path.
func install(folder string, env ...string) (string, error) {
	bin := filepath.Join(programs, folder)
	cmd := exec.Command("go", "install", "../../cmd/proofbox")
	cmd.Env = append(cmd.Environ(), append(env, "GOBIN="+bin)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return filepath.Join(bin, "proofbox"), nil
}

var installed = sync.OnceValues(func() (string, error) { return install("usual") })

// user has the command, and a folder with one topology file. There is no Go on its PATH.
type user struct {
	testing.TB
	program string
	dir     string
	stem    string // of the file's name, and so of its labs' names
	env     []string
}

// The files that most tests play.
const (
	idle  = "[network]\nmodel = \"uniform\"\nrtt = \"20ms\"\n[[group]]\nname = \"n\"\nrun = \"idle\"\ncount = 2\n"
	brief = idle + "[[step]]\ndo = \"probe\"\nexpect = [\"reachable == 1\"]\n"
	long  = idle + "[[step]]\nname = \"holding\"\ndo = \"wait\"\nfor = \"5m\"\n"
)

func newUser(t testing.TB, topology string) *user {
	need.Docker(t)
	program, err := installed()
	sure.OK(t, err)
	u := &user{TB: t, program: program, dir: t.TempDir(), stem: "t" + strings.ToLower(rand.Text()[:8])}
	sure.OK(t, os.WriteFile(filepath.Join(u.dir, u.file()), []byte(topology), 0o644))
	t.Cleanup(func() {
		for _, lab := range u.labs() {
			t.Errorf("something of %s is left", lab)
			_ = exec.Command(program, "down", lab).Run()
		}
	})
	return u
}

func (u *user) file() string { return u.stem + ".toml" }

// labs names this user's labs of which the engine has any container, volume or network.
func (u *user) labs() (labs []string) {
	const named = "name=." // as sure.Left explains
	for _, list := range [][]string{{"ps", "-a", "-f", named}, {"volume", "ls"}, {"network", "ls"}} {
		for _, lab := range strings.Fields(sure.Docker(u, append(list, "-f", "label=proofbox.lab", "--format", `{{.Label "proofbox.lab"}}`)...)) {
			if strings.HasPrefix(lab, u.stem) && !slices.Contains(labs, lab) {
				labs = append(labs, lab)
			}
		}
	}
	return labs
}

func (u *user) awaitNothingLeft() {
	u.Helper()
	sure.Eventually(u, "nothing was left", func() bool { return len(u.labs()) == 0 })
}

// process is a run of the command.
type process struct {
	*exec.Cmd
	t           testing.TB
	out, errors transcript
}

// command prepares a run of the command, which is killed if it outlasts the test or hangs.
func (u *user) command(args ...string) *process {
	limit := sure.Patience
	if _, timed := u.TB.(*testing.B); timed {
		limit = time.Hour
	}
	ctx, cancel := context.WithTimeout(u.Context(), limit)
	u.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, u.program, args...), t: u}
	p.Dir, p.Stdout, p.Stderr = u.dir, &p.out, &p.errors
	p.Env = append(append(os.Environ(), "PATH="), u.env...)
	return p
}

func (u *user) start(args ...string) *process {
	p := u.command(args...)
	sure.OK(u, p.Start())
	return p
}

// run returns the standard output of a command that must succeed.
func (u *user) run(args ...string) string {
	u.Helper()
	p := u.start(args...)
	p.ends(0)
	return p.out.String()
}

// hold starts a run of a long file, and returns it, with its lab's name, once the lab is up.
func (u *user) hold() (*process, string) {
	u.Helper()
	p := u.start("run", u.file())
	return p, p.says(`lab (\S+) is up(?s:.*)holding`)
}

// says waits until the process has printed a pattern, and returns its last group.
func (p *process) says(pattern string) string {
	p.t.Helper()
	var match []string
	defer func() {
		if match == nil {
			p.t.Logf("%q printed:\n%s%s", p.Args, &p.out, &p.errors)
		}
	}()
	sure.Eventually(p.t, "it printed "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.out.String() + p.errors.String())
		return match != nil
	})
	return match[len(match)-1]
}

// ends waits for the process, which must have this status and have printed all the parts.
func (p *process) ends(status int, parts ...string) {
	p.t.Helper()
	_ = p.Wait()
	said := p.out.String() + p.errors.String()
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%q ended with status %d, want %d:\n%s", p.Args, got, status, said)
	}
	for _, part := range parts {
		if !strings.Contains(said, part) {
			p.t.Errorf("%q did not say %q:\n%s", p.Args, part, said)
		}
	}
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
