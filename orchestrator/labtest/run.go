package labtest

import (
	"bytes"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/console"
	"github.com/proofbox/proofbox/orchestrator/record"
)

// run is what all views of a Lab share.
type run struct {
	lab     atomic.Pointer[orchestrator.Lab] // nil until it is up
	planned atomic.Pointer[planned]          // nil until it has a run folder
	steps   atomic.Int64                     // how many have been given names
	told    atomic.Bool                      // the test has been failed for the error that stopped the lab
	ended   atomic.Bool

	scratch string // the run folder, unless the test named its own
	drawn   bool   // the topology has no seed
	console *console.Console
	story   story
	alarm   *time.Timer
}

// planned is what is known of a lab even if it fails to start.
type planned struct {
	name, dir string
	seed      int64
}

func (r *run) hooks() orchestrator.Hooks {
	hooks := r.console.Hooks()
	tell := hooks.Planned
	hooks.Progress = nil
	hooks.Planned = func(dir string, result *record.Result, warnings []string) {
		r.planned.Store(&planned{result.Lab, dir, result.Seed})
		tell(dir, result, warnings)
	}
	return hooks
}

// finish removes the lab, and then either reports on it or removes its run folder.
func (l *Lab) finish() {
	l.t.Helper()
	r := l.run
	r.ended.Store(true)
	if r.alarm != nil {
		defer r.alarm.Stop()
	}
	failed := l.t.Failed() || panicking()
	if lab := r.lab.Load(); lab != nil {
		result, err := lab.Close(nil)
		if err != nil && !r.told.Load() {
			l.t.Errorf("the lab stopped: %v", err)
		}
		if failed && result.OK {
			if err := overrule(lab.Dir(), result, l.t.Name()+" failed"); err != nil {
				l.t.Error(err)
			}
		}
		failed = failed || err != nil
	}
	if failed && r.planned.Load() != nil {
		l.t.Log(r.report())
	} else if err := os.RemoveAll(r.scratch); err != nil {
		l.t.Errorf("removing the run folder: %v", err)
	}
}

// overrule fails, in its run folder, a run whose steps all passed.
func overrule(dir string, result *record.Result, why string) error {
	result.OK, result.Error = false, why
	folder := record.Append(dir)
	defer folder.Close()
	return folder.Save(result)
}

// panicking reports whether a cleanup was called by a panic. The testing package marks such a test
// as failed only after its cleanups have run.
func panicking() bool { return bytes.Contains(debug.Stack(), []byte("\npanic(")) }
