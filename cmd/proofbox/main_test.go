package main

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"proofbox": main}) }

// TestScripts plays the transcripts in testdata. None has an engine: the container suites are in tests/.
func TestScripts(t *testing.T) {
	fixture, err := filepath.Abs("../../orchestrator/record/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no.sock"))
			env.Setenv("FORMAT1", fixture)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status runs proofbox with the arguments after the first, which is the exit status that it must give.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err, ok := ts.Exec("proofbox", args[1:]...).(interface{ ExitCode() int }); ok {
		got = err.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
