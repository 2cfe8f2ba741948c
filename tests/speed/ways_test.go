package speed_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/labtest"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/sure"
)

// command is the built proofbox.
type command string

func build(b *testing.B) command {
	path := filepath.Join(b.TempDir(), "proofbox")
	run(b, "../../scripts/build", path)
	return command(path)
}

func run(b *testing.B, program string, args ...string) []byte {
	b.Helper()
	cmd := exec.Command(program, args...)
	out, err := cmd.Output()
	if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // Output wraps nothing
		b.Fatalf("%s: %v\n%s%s", cmd, err, out, exit.Stderr)
	}
	sure.OK(b, err)
	return out
}

// time runs the command, as a phase named for its first argument.
func (c command) time(b *testing.B, args ...string) (out []byte) {
	b.Helper()
	timed(b, args[0], func() { out = run(b, string(c), args...) })
	return out
}

// do plays a script on a lab that is up, with a process for each step.
func (c command) do(b *testing.B, lab string, s script, nodes int) {
	for _, st := range s.steps(nodes) {
		w := written(b, st)
		args := []string{"do", "--lab", lab, w.Do}
		for key, value := range w.Args {
			var table map[string]json.RawMessage
			if json.Unmarshal(value, &table) != nil {
				args = append(args, key+"="+string(value))
			}
			for inner, value := range table {
				args = append(args, key+"."+inner+"="+string(value))
			}
		}
		timed(b, w.Do, func() { run(b, string(c), args...) })
	}
}

// each runs a benchmark for every size and script.
func each(b *testing.B, sizes []int, simulated bool, f func(b *testing.B, s script, nodes int)) {
	for _, nodes := range sizes {
		for _, s := range scripts {
			if s.simulates || !simulated {
				b.Run(fmt.Sprintf("nodes=%d/%s", nodes, s.name), func(b *testing.B) { f(b, s, nodes) })
			}
		}
	}
}

func BenchmarkCommand(b *testing.B) {
	need.Docker(b)
	proofbox := build(b)
	up := func(b *testing.B, file, out string) string {
		var result record.Result
		sure.OK(b, json.Unmarshal(proofbox.time(b, "up", "--json", "--out", out, file), &result))
		proofbox.removeAtEnd(b, result.Lab)
		return result.Lab
	}
	proofbox.warmUp(b)
	each(b, containerSizes, false, func(b *testing.B, s script, nodes int) {
		file, out := s.write(b, nodes, orchestrator.Docker), filepath.Join(b.TempDir(), "run")
		proofbox.time(b, "check", file)
		lab := up(b, file, out)
		proofbox.do(b, lab, s, nodes)
		proofbox.time(b, "down", lab)
		proofbox.time(b, "report", out)
		if s.name == "faults" { // any replay takes as long as its lab did
			proofbox.time(b, "replay", "--out", filepath.Join(b.TempDir(), "replay"), out)
		}
	})
}

// warmUp puts the command's own image on the engine.
func (c command) warmUp(b *testing.B) {
	run(b, string(c), "run", "--out", filepath.Join(b.TempDir(), "run"), idle.write(b, 1, orchestrator.Docker))
}

func BenchmarkLabtest(b *testing.B) {
	// A process's first lab also has Go check that the switch's program is up to date.
	b.Run("warm-up", func(b *testing.B) { timed(b, "start", labtest.Load(b, idle.write(b, 5, orchestrator.Docker)).Start) })
	each(b, containerSizes, false, func(b *testing.B, s script, nodes int) {
		playInGo(b, s.write(b, nodes, orchestrator.Docker), "", s, nodes)
	})
}

func BenchmarkSimulator(b *testing.B) {
	proofbox := build(b)
	each(b, simulatedSizes, true, func(b *testing.B, s script, nodes int) {
		file, dir := s.write(b, nodes, orchestrator.Sim), b.TempDir()
		out := filepath.Join(dir, "run")
		proofbox.time(b, "check", file)
		b.Cleanup(func() { // once the lab has been closed
			if !b.Failed() {
				proofbox.time(b, "report", out)
				proofbox.time(b, "replay", "--out", filepath.Join(dir, "replay"), out)
			}
		})
		playInGo(b, file, out, s, nodes)
	})
}

func playInGo(b *testing.B, file, out string, s script, nodes int) {
	var played time.Time
	b.Cleanup(func() { b.ReportMetric(time.Since(played).Seconds(), "remove-s") }) // it follows the lab's own
	lab := labtest.Load(b, file)
	lab.Out = out
	timed(b, "start", lab.Start)
	for _, st := range s.steps(nodes) {
		timed(b, written(b, st).Do, func() { lab.Play(st) })
	}
	played = time.Now()
}

// BenchmarkCompose starts and removes an exported project with Compose. Its first step also waits
// until the switch has wired what Compose has started.
func BenchmarkCompose(b *testing.B) {
	need.Docker(b)
	program := []string{"docker", "compose"}
	if exec.Command("docker", "compose", "version").Run() != nil {
		program = []string{need.Program(b, "docker-compose")}
		b.Setenv("COMPOSE_PARALLEL_LIMIT", "2000") // with fewer threads than services it stalls
		b.Setenv("COMPOSE_HTTP_TIMEOUT", "600")
	}
	proofbox := build(b)
	proofbox.warmUp(b)
	b.Chdir(b.TempDir()) // the first step on a Compose project makes its run folder
	each(b, containerSizes, false, func(b *testing.B, s script, nodes int) {
		var project struct{ Lab, File string }
		out := proofbox.time(b, "compose", "--json", "--out", filepath.Join(b.TempDir(), "project"), s.write(b, nodes, orchestrator.Docker))
		sure.OK(b, json.Unmarshal(out, &project))
		proofbox.removeAtEnd(b, project.Lab)
		compose := func(args ...string) {
			timed(b, args[0], func() { run(b, program[0], slices.Concat(program[1:], []string{"-f", project.File}, args)...) })
		}
		compose("up", "-d")
		proofbox.do(b, project.Lab, s, nodes)
		compose("down", "-v", "--remove-orphans")
	})
}

// removeAtEnd is for a benchmark that fails before it has removed its lab.
func (c command) removeAtEnd(b *testing.B, lab string) {
	b.Cleanup(func() { _ = exec.Command(string(c), "down", lab).Run() })
}
