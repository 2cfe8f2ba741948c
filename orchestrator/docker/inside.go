package docker

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/proofbox/proofbox/node"
	"github.com/proofbox/proofbox/node/overlays"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/agent"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/gate"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/ping"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/plan"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/switchd"
)

// playsRoles is whether this program calls RunIfInside, and so can be run as a part of a lab.
var playsRoles atomic.Bool

// RunIfInside lets a Linux program be its own labs' switch and nodes, so that it needs neither Go nor
// source to start them. Call it first in main. In a lab's container it never returns.
func RunIfInside() {
	playsRoles.Store(true)
	if len(os.Args) < 2 {
		return
	}
	var err error
	stdio := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}
	switch args := os.Args[2:]; plan.Role(os.Args[1]) {
	case plan.AsOverlay:
		node.Main(overlays.Stock()...)
	case plan.AsIdle:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		<-ctx.Done()
		stop()
	case plan.AsGate:
		err = gate.Hold(args)
	case plan.AsAgent:
		agent.Serve(stdio)
	case plan.AsPing:
		err = ping.Main(args, os.Stdout)
	case plan.AsSwitch:
		err = switchd.Main(stdio, args)
	case plan.AsRelay:
		err = switchd.Relay(stdio)
	case asGuard:
		err = standGuard(args[0])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "proofbox:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
