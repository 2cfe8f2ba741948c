package labtest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/topologies"
)

// Adopt makes a running container, which the test has started by other means, this node of an Adopted
// group. The container's own network is closed to all but connections to its published ports.
// Package tclab does this for testcontainers-go.
func (n *Node) Adopt(ctx context.Context, container string) error {
	return n.lab.Adopt(ctx, n.number, container)
}

// Release tells the lab that an adopted container has stopped, and copies its log into the run folder
// before the container is removed. After the lab has ended it does nothing.
func (n *Node) Release(ctx context.Context) error {
	if n.owner.run.ended.Load() {
		return nil
	}
	var log bytes.Buffer
	dir := filepath.Join(n.lab.Dir(), record.LogsDir)
	err := errors.Join(n.writeLogs(ctx, &log), os.MkdirAll(dir, 0o777))
	if err == nil && log.Len() > 0 {
		err = os.WriteFile(filepath.Join(dir, n.Name+".log"), log.Bytes(), 0o666)
	}
	written, failed := n.owner.run.write(step.Kill{Nodes: Selector{n.Name}}, nil)
	if failed == nil {
		_, failed = n.lab.Play(ctx, written)
	}
	if _, down := errors.AsType[*topologies.Error](failed); down { // a step has killed it already
		return err
	}
	return errors.Join(err, failed)
}
