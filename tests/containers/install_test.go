package containers

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/proofbox/proofbox/tests/sure"
)

// ring is a file that needs all of the program in the nodes.
var ring = strings.Replace(idle, "idle", "pastry", 1) + "[[step]]\ndo = \"settle\"\nwithin = \"30s\"\nexpect = [\"rings == 1\"]\n"

// All other tests use the command as `go install` builds it by default, with cgo where there is a C compiler.
func TestInstalledWithoutCgo(t *testing.T) {
	u := newUser(t, ring)
	var err error
	u.program, err = install("static", "CGO_ENABLED=0")
	sure.OK(t, err)
	u.run("run", u.file())
}

func TestReleaseArchive(t *testing.T) {
	u := newUser(t, ring)
	dist := exec.Command("../../scripts/dist", "v9.9.9", u.dir)
	dist.Env = append(dist.Environ(), "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "ENGINES="+runtime.GOARCH)
	if out, err := dist.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	folder := filepath.Join(u.dir, "proofbox-v9.9.9-"+runtime.GOOS+"-"+runtime.GOARCH)
	sure.OK(t, exec.Command("tar", "-xzf", folder+".tar.gz", "-C", u.dir).Run())
	u.program = filepath.Join(folder, "proofbox")
	u.start("--version").ends(0, "v9.9.9")
	u.run("run", u.file())
}

// The user reaches the engine only through a context, and is not root even if the test is.
func TestOrdinaryUserWithAContext(t *testing.T) {
	u, engine := newUser(t, ring), newProxy(t)
	config := filepath.Join(u.dir, "config")
	sure.Docker(t, "--config", config, "context", "create", "elsewhere", "--docker", "host="+engine.host)
	sure.OK(t, os.WriteFile(filepath.Join(config, "config.json"), []byte(`{"currentContext": "elsewhere"}`), 0o644))
	u.env = []string{"HOME=", "DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_CONFIG=" + config}
	p := u.command("run", u.file())
	if os.Getuid() == 0 {
		const nobody = 65534
		sure.OK(t, exec.Command("chown", "-R", "65534", filepath.Dir(u.dir), filepath.Dir(engine.listener.Addr().String())).Run())
		p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	sure.OK(t, p.Start())
	p.ends(0)

	engine.vanish()
	u.start("ls").ends(3, engine.host)
	u.env = append(u.env, "DOCKER_CONTEXT=nosuch")
	u.start("ls").ends(3, `context "nosuch"`, "does not exist")
}
