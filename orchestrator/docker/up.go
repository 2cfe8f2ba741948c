package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/proofbox/proofbox/orchestrator/docker/internal/calls"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/engine"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/plan"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// ErrNoEngine means that no Docker engine could be reached.
var ErrNoEngine = engine.ErrAbsent

// Ping returns nil if an engine answers. Otherwise its error wraps ErrNoEngine, and says what to do.
func Ping(ctx context.Context) error {
	e, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	return e.Close()
}

// Up starts a lab, and returns when every node that is not Later is wired and ready. If it fails, or ctx
// ends first, it leaves nothing. After it has returned, ctx no longer matters.
func Up(ctx context.Context, spec runtime.Spec) (*Lab, error) {
	e, err := engine.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l := newLab(e, spec.Name)
	if spec.Progress != nil {
		l.progress = spec.Progress
	}
	ctx, done := l.within(ctx)
	defer done()
	if err := l.boot(ctx, spec); err != nil {
		err = engine.Because(ctx, err)
		return nil, errors.Join(err, l.Close())
	}
	l.owned = !spec.Detached
	return l, nil
}

func (l *Lab) boot(ctx context.Context, spec runtime.Spec) error {
	if _, err := l.engine.Sweep(ctx); err != nil && ctx.Err() != nil {
		return err // otherwise another lab's remains are no reason to fail this one
	}
	p, err := prepareBeside(ctx, l.engine, spec, func(ctx context.Context, p *plan.Plan) error {
		if err := l.startSwitch(ctx, p); err != nil {
			return err
		}
		if err := l.listen(); err != nil {
			return err
		}
		return tell(ctx, l, calls.Fit, len(p.First()))
	})
	if err != nil {
		return err
	}
	status, err := ask(ctx, l, calls.Boot, p)
	if err != nil {
		return err
	}
	l.setStatus(status)
	if spec.Detached {
		return nil
	}
	l.forwards, err = l.ForwardPorts(l.alive)
	return err
}

// startSwitch leases the lab to this process: the switch removes it when its standard input ends.
func (l *Lab) startSwitch(ctx context.Context, p *plan.Plan) error {
	socket, err := socketOf(ctx, l.engine)
	if err != nil {
		return err
	}
	c := p.Switch(socket, "")
	c.Config.OpenStdin, c.Config.StdinOnce = true, true
	c.Host.AutoRemove, c.Host.LogConfig.Type = true, "none"

	defer guard(p.Name)()
	// These calls outlast ctx, as the engine may finish one that is abandoned after the lab has been removed.
	made, err := l.engine.ContainerCreate(l.alive, c.Config, c.Host, nil, nil, c.Name)
	if errdefs.IsConflict(err) {
		return fmt.Errorf("a lab named %s is up already; `proofbox down %[1]s` removes it", p.Name)
	} else if err != nil {
		return fmt.Errorf("creating the switch: %w", err)
	}
	l.owned = true
	pipe, err := l.engine.AttachPipe(l.alive, made.ID)
	if err != nil {
		return fmt.Errorf("attaching to the switch: %w", err)
	}
	if err := l.engine.ContainerStart(l.alive, made.ID, container.StartOptions{}); err != nil {
		pipe.Close()
		return fmt.Errorf("starting the switch (docs/containers.md lists what it needs): %w", err)
	}
	l.connect(made.ID, pipe)
	return nil
}

// socketOf returns the path of the engine's socket as the engine sees it, which under Docker Desktop or
// through a tunnel is not the path by which it was reached.
func socketOf(ctx context.Context, e *engine.Engine) (string, error) {
	if path := os.Getenv("PROOFBOX_DOCKER_SOCKET"); path != "" {
		return path, nil
	}
	path, local := strings.CutPrefix(e.DaemonHost(), "unix://")
	if !local || path == plan.Socket {
		return plan.Socket, nil
	}
	info, err := e.Info(ctx)
	if !slices.Contains(info.SecurityOptions, "name=rootless") {
		path = plan.Socket
	}
	return path, err
}
