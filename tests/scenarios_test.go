package tests

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/tests/play"
)

func TestEveryShippedTopologyIsValid(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("../topologies", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".toml") {
			checked++
			if _, err := orchestrator.Check(play.File(t, path), orchestrator.Config{}); err != nil {
				t.Error(err)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}

// The scenarios that are small enough for every test run. `make scenarios` plays all, each in its own runtime.
func TestScenariosInTheSimulator(t *testing.T) {
	for _, name := range []string{"heal", "stay-split", "malicious", "non-transitive", "silent-faults", "strangers", "load"} {
		t.Run(name, func(t *testing.T) { play.Pass(t, play.File(t, "../topologies/"+name+".toml"), play.Sim) })
	}
}

func TestHealingOnMeasuredPlanetLab(t *testing.T) {
	matrix := need.Data(t, "netlatency/PlanetLabData_1")
	play.Pass(t, play.File(t, "../topologies/heal.toml", "network.model=file", "network.file="+matrix), play.Sim)
}

func TestStrangersStayApartWithoutMulticast(t *testing.T) {
	run := play.Try(t, play.File(t, "../topologies/strangers.toml", `group.ring.options.rejoin=[]`), play.Sim)
	if merge := run.Step("merge"); merge.OK || merge.Metrics["rings"] != 2 {
		t.Fatal(run.Story)
	}
}
