package labtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/topologies"
)

// Play plays any step, with all its keys. The test ends if the step fails, or if one of the
// expectations does; they are written as in a topology file: "success >= 0.99".
//
//	lab.Play(step.Kill{Nodes: labtest.Selector{"db-1"}, Signal: "TERM", Reset: true})
func (l *Lab) Play(s step.Step, expect ...string) Result {
	l.t.Helper()
	written, err := l.run.write(s, expect)
	if err != nil {
		l.t.Fatal(err)
	}
	played := l.play(written)
	if !played.OK {
		l.t.Fatal(failure(played))
	}
	return Result{l, played}
}

// write names a step, so that later ones can refer to its fault, its picks and its metrics.
func (r *run) write(s step.Step, expect []string) (topologies.Step, error) {
	written, err := step.Write(s)
	written.Name, written.Expect = fmt.Sprintf("%s_%d", written.Do, r.steps.Add(1)), expect
	return written, err
}

func (l *Lab) play(written topologies.Step) record.Step {
	l.t.Helper()
	played, err := l.up().Play(context.Background(), written)
	if err == nil {
		return played
	}
	if _, mistake := errors.AsType[*topologies.Error](err); !mistake {
		l.run.told.Store(true)
	}
	if played.Failure != "" && played.Failure != err.Error() {
		err = fmt.Errorf("%w: %s", err, played.Failure)
	}
	l.t.Fatalf("%s: %v", written.Do, err)
	return played
}

// failure says why a step failed.
func failure(played record.Step) string {
	lines := []string{"step " + cmp.Or(played.Name, played.Do) + " failed:"}
	if played.Failure != "" {
		lines = append(lines, played.Failure)
	}
	for _, e := range played.Expect {
		if !e.OK {
			lines = append(lines, fmt.Sprintf("expected %s, but found %s", e.Text, e.Found))
		}
	}
	return strings.Join(lines, "\n")
}

// Step returns the result of a named step of the topology's own.
func (l *Lab) Step(name string) Result {
	l.t.Helper()
	var names []string
	for _, played := range l.up().Result().Steps {
		if played.Name == name {
			return Result{l, played}
		} else if played.Name != "" {
			names = append(names, played.Name)
		}
	}
	l.t.Fatal(topologies.Unknown("step", name, names))
	return Result{}
}
