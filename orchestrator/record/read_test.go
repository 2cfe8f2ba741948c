package record_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// The fixture is never made again: it stands for the folders that users have kept.
const format1 = "testdata/format1"

func TestFormat1OpensWhole(t *testing.T) {
	run, err := record.Open(format1)
	if err != nil {
		t.Fatal(err)
	}
	if !run.OK || run.Runtime != "docker" || run.Seed != 5 || len(run.Nodes) != 6 || len(run.Nodes[0].ID) != 32 || len(run.Steps) != 8 ||
		len(run.Steps[2].Picked) != 2 || run.Steps[3].Metrics["rings"] != 2 || run.Steps[3].Health.Packets == 0 || run.Versions["engine"] == "" {
		t.Errorf("%+v", run.Result)
	}
	var successes, sides, split, probes int
	err = errors.Join(
		run.Ops(func(op record.Op) {
			if op.Outcome == record.Success && op.Path[len(op.Path)-1] == *op.Answer {
				successes++
			}
		}),
		run.Events(func(e record.Event) {
			if e.Is == record.EventFault {
				sides = len(e.Fault.Sides)
			}
		}),
		run.Rings(func(r record.Rings) { split = max(split, r.Count) }),
		run.Probes(func(l record.Link) {
			if l.Step == 1 && l.MeasuredMs != nil {
				probes++
			}
		}),
	)
	if err != nil || successes != 10 || sides != 2 || split < 2 || probes != 5 {
		t.Errorf("%v: %d successes, %d sides, %d rings, %d probes", err, successes, sides, split, probes)
	}
}

func TestOnlyARunThatWasKilledMayEndInHalfALine(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.CopyFS(dir, os.DirFS(format1)), os.Truncate(filepath.Join(dir, record.OpsFile), 600)); err != nil {
		t.Fatal(err)
	}
	run, err := record.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	whole := 0
	count := func(record.Op) { whole++ }
	if err := run.Ops(count); !errors.Is(err, record.ErrTruncated) {
		t.Errorf("a finished run: %v", err)
	}
	if run.Finished, whole = false, 0; run.Ops(count) != nil || whole == 0 {
		t.Errorf("a killed run: %v, after %d lines", run.Ops(count), whole)
	}
}

func TestAFolderThatCannotBeWrittenIsAnError(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/dev/full", filepath.Join(dir, record.OpsFile)); err != nil {
		t.Fatal(err)
	}
	w := record.Append(dir)
	w.Ops.Add(record.Op{})
	if saving, closing := w.Save(&record.Result{}), w.Close(); saving == nil || closing == nil {
		t.Errorf("a full disk gave %v and %v", saving, closing)
	}
}
