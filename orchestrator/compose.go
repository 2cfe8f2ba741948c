package orchestrator

import (
	"context"
	"time"

	"github.com/proofbox/proofbox/compose"
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/docker"
	"github.com/proofbox/proofbox/orchestrator/internal/roster"
	"github.com/proofbox/proofbox/orchestrator/internal/stage"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// Compose writes a topology's lab, without its steps, as a Compose project in a new folder, and puts its
// images on the engine. It returns the lab's name, by which Attach finds it once Compose has started it.
func Compose(ctx context.Context, file *topologies.File, cfg Config, dir string) (lab string, err error) {
	cfg.Detached, cfg.Runtime = true, Docker
	p, err := planLab(file, cfg)
	if err != nil {
		return "", err
	}
	r, ids, result := roster.New(p), p.Identities(), newResult(p, cfg, time.Time{})
	result.Nodes = describeNodes(p, ids)
	memory := stage.NewMemory(r, ids)

	// No command will be there to start the overlay, so the switch gets each node's start request.
	starts := map[int]runtime.Start{}
	var earlier []control.Addr
	for _, node := range r.Where(r.Honest) {
		start := stage.StartRequest(r, ids, node, 0)
		start.Contacts = earlier[:min(len(earlier), 3)]
		starts[node] = runtime.Start{Request: control.Request{Do: control.DoStart, Start: start}, Gap: stage.JoinGap(p, node, len(earlier))}
		earlier = append(earlier, ids.Peers[node].Addr)
		memory.Nodes[node].Starts, memory.Nodes[node].Started = 1, true
	}
	kept, err := state{Result: result, Roster: r, Memory: memory}.encode(pinned(p, func(path string) string { return path }))
	if err != nil {
		return "", err
	}
	spec := p.Spec()
	spec.Name, spec.Links, spec.Detached = result.Lab, cfg.Links, true
	composition, err := docker.Compose(ctx, spec, starts, kept)
	if err != nil {
		return "", err
	}
	return spec.Name, compose.Export(dir, composition.Project, composition.Files)
}
