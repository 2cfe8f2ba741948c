package labtest

import (
	"time"

	"github.com/proofbox/proofbox/orchestrator/step"
)

// Fault is a network fault that holds until it is healed.
type Fault struct{ Result }

// Applied is how long the fault took to hold on every link.
func (f Fault) Applied() time.Duration { f.lab.t.Helper(); return f.ms("apply_ms") }

// Heal ends this fault alone.
func (f Fault) Heal() Result { f.lab.t.Helper(); return f.lab.Play(step.Heal{Step: f.Name()}) }

// Partition cuts every link between its sides, each of which is one term of a selector. A node on no
// side keeps all its links.
func (l *Lab) Partition(sides ...string) Fault {
	l.t.Helper()
	var s step.Partition
	for _, side := range sides {
		s.Sides = append(s.Sides, Selector{side})
	}
	return Fault{l.Play(s)}
}

// Isolate partitions some nodes, together, from the rest.
func (l *Lab) Isolate(nodes ...string) Fault {
	l.t.Helper()
	return Fault{l.Play(step.Partition{Sides: []Selector{nodes, {"rest"}}})}
}

// Cut drops the packets between two sets of nodes, or between a share of all pairs.
func (l *Lab) Cut(s step.Cut) Fault { l.t.Helper(); return Fault{l.Play(s)} }

// Shape makes links worse.
func (l *Lab) Shape(s step.Shape) Fault { l.t.Helper(); return Fault{l.Play(s)} }

// Silence leaves nodes running with all their packets dropped.
func (l *Lab) Silence(nodes ...string) Fault {
	l.t.Helper()
	return Fault{l.Play(step.Silence{Nodes: nodes})}
}

// Heal ends every partition, cut, shape and silence.
func (l *Lab) Heal() Result { l.t.Helper(); return l.Play(step.Heal{}) }

// Kill ends nodes at once. Their peers see only silence; for a signal or resets, Play a [step.Kill].
func (l *Lab) Kill(nodes ...string) Result { l.t.Helper(); return l.Play(step.Kill{Nodes: nodes}) }

// Restart starts nodes again and waits until they are ready. They keep their volumes; to wipe those
// or change the image, Play a [step.Restart].
func (l *Lab) Restart(nodes ...string) Result {
	l.t.Helper()
	return l.Play(step.Restart{Nodes: nodes})
}

// Freeze pauses nodes.
func (l *Lab) Freeze(nodes ...string) Result { l.t.Helper(); return l.Play(step.Freeze{Nodes: nodes}) }

// Thaw lets frozen nodes go on: all of them, if none is named.
func (l *Lab) Thaw(nodes ...string) Result { l.t.Helper(); return l.Play(step.Thaw{Nodes: nodes}) }
