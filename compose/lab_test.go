package compose_test

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/docker"
	"github.com/proofbox/proofbox/tests/busybox"
	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/play"
	"github.com/proofbox/proofbox/tests/sure"
	"github.com/proofbox/proofbox/topologies"
)

// patient keeps a busy machine from failing tests that are not about the links' accuracy.
const patient = "tolerance=10s"

func command(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

// load reads a topology whose Compose file takes its image from IMAGE, and gives it one like busybox.
func load(t *testing.T, path string) *topologies.File {
	base := busybox.Image(t, "")
	image := strings.Replace(base, "busybox", "shell", 1)
	command(t, "", "FROM "+base+"\n"+`RUN ["/busybox", "sh", "-c", "/busybox mkdir -m 1777 /bin /tmp && /busybox --install -s /bin"]`,
		"docker", "build", "--network", "none", "-t", image, "-")
	return play.File(t, path, patient, "group.1.env.IMAGE="+image)
}

// keepsFiles fails the test if by its end anything in a folder has changed.
func keepsFiles(t *testing.T, dir string) {
	contents := func() map[string]string {
		files := map[string]string{}
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			text, _ := os.ReadFile(path)
			files[path] = string(text)
			return err
		})
		return files
	}
	before := contents()
	t.Cleanup(func() {
		if after := contents(); !maps.Equal(before, after) {
			t.Errorf("the run changed %s to %q", dir, after)
		}
	})
}

func TestTheExampleRunsAndChangesNoFile(t *testing.T) {
	t.Parallel()
	keepsFiles(t, "examples/mirror")
	run := play.Pass(t, load(t, "examples/mirror/lab.toml"), play.Docker)
	for _, n := range run.Nodes {
		if n.Name == "origin" && (n.Addr != "172.28.0.10" || n.Site != "Frankfurt") {
			t.Errorf("%+v", n)
		}
	}
}

func TestWhatRealFilesHaveWorks(t *testing.T) {
	t.Parallel()
	keepsFiles(t, "testdata/crowded")
	run := play.Pass(t, load(t, "testdata/crowded/lab.toml"), play.Docker)
	if log, err := os.ReadFile(filepath.Join(run.Dir, "logs", "flaky.log")); !bytes.HasSuffix(log, []byte(" on a terminal\n")) {
		t.Errorf("the log of a terminal is %q, %v", log, err)
	}
}

// playExported has Compose start a topology's lab, plays its steps on that, and has Compose remove it.
func playExported(t *testing.T, file *topologies.File) {
	need.Docker(t)
	program := []string{"docker", "compose"}
	if exec.Command("docker", "compose", "version").Run() != nil {
		program = []string{need.Program(t, "docker-compose")}
	}
	dir := filepath.Join(t.TempDir(), "project")
	name, err := orchestrator.Compose(t.Context(), file, play.Docker, dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = docker.Down(context.Background(), name, nil) })
	if _, err := orchestrator.Compose(t.Context(), file, play.Docker, dir); err == nil {
		t.Error("a project was overwritten")
	}
	command(t, dir, "", append(program, "up", "-d")...)

	lab, err := orchestrator.Attach(t.Context(), name, orchestrator.Config{Out: filepath.Join(t.TempDir(), "run")})
	if err != nil {
		t.Fatalf("%v\n%s", err, command(t, dir, "", append(program, "logs")...))
	}
	for i, step := range file.Steps {
		if played, err := lab.Play(t.Context(), step); err != nil || !played.OK {
			t.Errorf("step %d: %v, %+v", i+1, err, played)
			break
		}
	}
	if _, err := lab.Close(nil); err != nil {
		t.Error(err)
	}

	command(t, dir, "", append(program, "down", "-v")...)
	if left := sure.Left(t, name); left != "" {
		t.Errorf("Compose has left %s", left)
	}
}

func TestComposeStartsARingThatSplitsAndHeals(t *testing.T) {
	t.Parallel()
	ring, err := os.ReadFile("examples/ring.toml")
	if err != nil {
		t.Fatal(err)
	}
	playExported(t, play.Text(t, `step = [
		{ do = "settle", within = "2m", expect = ["rings == 1"] },
		{ do = "probe", expect = ["reachable == 1", "error_p50_ms < 30"] },
		{ do = "partition", sides = ["site:Tokyo", "rest"] },
		{ do = "settle", within = "2m", expect = ["rings == 2"] },
		{ do = "heal" },
		{ do = "join", group = "ring", count = 1 },
		{ do = "settle", within = "2m", expect = ["rings == 1"] },
		{ do = "lookup", count = 20, expect = ["success == 1"] },
	]
	`+string(ring), patient))
}

func TestImportedServicesSurviveExport(t *testing.T) {
	t.Parallel()
	playExported(t, load(t, "testdata/crowded/lab.toml"))
}
