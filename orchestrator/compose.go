package orchestrator

import (
	"context"

	"github.com/proofbox/proofbox/compose"
	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/orchestrator/docker"
	"github.com/proofbox/proofbox/topologies"
)

// Compose writes a topology's lab, without its steps, as a Compose project in a new folder, and puts its
// images on the engine. It returns the lab's name, by which Attach finds it once Compose has started it.
func Compose(ctx context.Context, file *topologies.File, cfg Config, dir string) (lab string, err error) {
	export, err := NewExport(file, cfg)
	if err != nil {
		return "", err
	}
	requests := map[int][]control.Request{}
	for node, start := range export.Starts {
		if start != nil {
			requests[node] = []control.Request{{Do: control.DoStart, Start: start}}
		}
	}
	composition, err := docker.Compose(ctx, export.Spec, requests, export.State)
	if err != nil {
		return "", err
	}
	return export.Spec.Name, compose.Export(dir, composition.Project, composition.Files)
}
