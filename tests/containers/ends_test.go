package containers

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/sure"
)

// Every test here also fails if anything of its labs is left when it ends.

func TestFailedExpectation(t *testing.T) {
	u := newUser(t, strings.Replace(brief, "== 1", "== 0", 1))
	u.start("run", u.file()).ends(1, "reachable")
}

func TestInterruptDuringStartAndAfter(t *testing.T) {
	u := newUser(t, long)
	p, _ := u.hold()
	sure.OK(t, p.Process.Signal(os.Interrupt))
	p.ends(3, "interrupted")

	p = u.start("run", u.file(), "--set", "group.n.count=40")
	p.says(`starting \d`)
	sure.OK(t, p.Process.Signal(os.Interrupt))
	p.ends(3, "interrupted")
}

func TestKilledCommandLeavesNothing(t *testing.T) {
	kill := func(u *user, p *process) {
		if len(u.labs()) == 0 {
			t.Error("there was nothing to leave")
		}
		sure.OK(u, p.Process.Kill())
		p.ends(-1)
		u.awaitNothingLeft()
	}
	t.Run("before the switch starts", func(t *testing.T) {
		u, engine, reached := newUser(t, long), newProxy(t), make(chan bool, 1)
		u.env = []string{"DOCKER_HOST=" + engine.host}
		engine.intercept("/start HTTP", func(net.Conn) { reached <- true })
		p := u.start("run", u.file())
		sure.Eventually(t, "it asked to start its switch", func() bool { return len(reached) > 0 })
		kill(u, p)
	})
	t.Run("while a lab that is to stay starts", func(t *testing.T) {
		u := newUser(t, long)
		p := u.start("up", u.file(), "--set", "group.n.count=40")
		p.says(`starting \d`)
		kill(u, p)
	})
	t.Run("during a step", func(t *testing.T) {
		u := newUser(t, long)
		p, _ := u.hold()
		kill(u, p)
	})
}

func TestCrashFailsTheRunWithItsLog(t *testing.T) {
	u := newUser(t, strings.Replace(long, "idle", "pastry", 1))
	p, lab := u.hold()
	sure.Docker(t, "kill", "-s", "ABRT", lab+".n-2")
	p.ends(1, "n-2", "status 2", "its output ends", "rip")
}

func TestLabsDoNotDisturbEachOther(t *testing.T) {
	first, second := newUser(t, long), newUser(t, brief)
	p, lab := first.hold()
	second.run("run", second.file())
	first.run("exec", "--lab", lab, "n-1", "ping", "-c", "1", "n-2")
	first.run("down", lab)
	p.ends(3, "was removed")
}

func TestSwitchDies(t *testing.T) {
	u := newUser(t, long)
	p, lab := u.hold()
	sure.Docker(t, "kill", lab+"._switch")
	p.ends(3, "the switch of lab "+lab+" has died")
}

func TestNodeIsRemoved(t *testing.T) {
	u := newUser(t, long)
	p, lab := u.hold()
	sure.Docker(t, "rm", "-f", lab+".n-1")
	p.ends(3, "n-1", "removed from outside")
}

func TestNextRunRemovesALabWithNoSwitch(t *testing.T) {
	u := newUser(t, brief)
	u.run("up", u.file())
	sure.Docker(t, "kill", u.labs()[0]+"._switch")
	u.run("run", u.file())
}

func TestEngineStopsAnswering(t *testing.T) {
	for name, stop := range map[string]func(*proxy){"hangs": (*proxy).hang, "vanishes": (*proxy).vanish} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t, long), newProxy(t)
			u.env = []string{"DOCKER_HOST=" + engine.host}
			p, _ := u.hold()
			stop(engine)
			p.ends(3, "engine has stopped answering")
			u.awaitNothingLeft()
		})
	}
}

func TestEngineHasNoDisk(t *testing.T) {
	u, engine := newUser(t, brief), newProxy(t)
	u.env = []string{"DOCKER_HOST=" + engine.host}
	engine.intercept("/start HTTP", fail("no space left on device"))
	u.start("run", u.file()).ends(3, "no space left")
}

func TestRemovalThatFailsOnceIsTriedAgain(t *testing.T) {
	u, engine := newUser(t, brief), newProxy(t)
	u.env = []string{"DOCKER_HOST=" + engine.host}
	var failed atomic.Bool
	engine.intercept("DELETE /v", func(client net.Conn) {
		failed.Store(true)
		engine.intercept("", nil)
		fail("directory not empty")(client)
	})
	if u.run("run", u.file()); !failed.Load() {
		t.Error("no removal failed")
	}
}

// A limit on the size of files stands in for a full disk, which only root could arrange.
func TestRunFolderCannotGrow(t *testing.T) {
	u := newUser(t, strings.Replace(idle, "idle", "pastry", 1)+"[[step]]\ndo = \"settle\"\nwithin = \"30s\"\n[[step]]\ndo = \"lookup\"\ncount = 500\n")
	program := u.program
	u.program = need.Program(t, "prlimit")
	u.start("--fsize=20000", program, "run", u.file()).ends(3, "file too large")
}

func TestOutputPipeCloses(t *testing.T) {
	u := newUser(t, brief+strings.Repeat("[[step]]\ndo = \"wait\"\nfor = \"200ms\"\n", 1000))
	p := u.command("run", u.file())
	head := exec.Command(need.Program(t, "grep"), "-q", "is up")
	pipe, err := head.StdinPipe()
	sure.OK(t, err)
	p.Stdout = pipe
	sure.OK(t, head.Start())
	sure.OK(t, p.Start())
	sure.OK(t, head.Wait())
	p.ends(3, syscall.EPIPE.Error())
}

func TestNoEngine(t *testing.T) {
	u := newUser(t, brief)
	u.env = []string{"DOCKER_HOST=unix://" + programs + "/none.sock"}
	for _, args := range [][]string{{"run", u.file()}, {"ls"}, {"down"}, {"logs", "n-1"}, {"doctor"}} {
		u.start(args...).ends(3, "none.sock", "start Docker")
	}
}
