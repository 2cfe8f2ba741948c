package speed_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"golang.org/x/sync/errgroup"

	"github.com/proofbox/proofbox/orchestrator/labtest"
	"github.com/proofbox/proofbox/tests/busybox"
	"github.com/proofbox/proofbox/tests/sure"
)

// BenchmarkAgainstTestcontainers starts the same containers both ways, one after the other. Neither
// waits for the program inside. Only the lab's have delays, which it checks with pings before it is up.
func BenchmarkAgainstTestcontainers(b *testing.B) {
	b.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true") // it would have to be pulled, and would add to their time
	image := busybox.Image(b, "one")
	b.Run("warm-up", func(b *testing.B) { startLab(b, image, 1); startParallel(b, image, 1) })
	for _, nodes := range []int{5, 100} {
		var ours time.Duration
		b.Run(fmt.Sprintf("nodes=%d/labtest", nodes), func(b *testing.B) { ours = startLab(b, image, nodes) })
		b.Run(fmt.Sprintf("nodes=%d/ParallelContainers", nodes), func(b *testing.B) {
			if theirs := startParallel(b, image, nodes); ours > 0 {
				b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-labtest")
			}
		})
	}
}

func startLab(b *testing.B, image string, nodes int) time.Duration {
	lab := labtest.New(b)
	lab.Add(labtest.Group{Image: image, Count: &nodes})
	return timed(b, "start", lab.Start)
}

func startParallel(b *testing.B, image string, nodes int) time.Duration {
	ctx := context.Background()
	var inner *testcontainers.DockerNetwork
	var started []testcontainers.Container
	b.Cleanup(func() {
		var removals errgroup.Group
		removals.SetLimit(8)
		for _, c := range started {
			removals.Go(func() error { return c.Terminate(ctx, testcontainers.StopTimeout(0)) })
		}
		if err := removals.Wait(); err != nil {
			b.Error(err)
		}
		if inner != nil {
			sure.OK(b, inner.Remove(ctx))
		}
	})
	return timed(b, "start", func() {
		var err error
		inner, err = network.New(ctx, network.WithInternal())
		sure.OK(b, err)
		requests := make(testcontainers.ParallelContainerRequest, nodes)
		for i := range requests {
			requests[i].Image, requests[i].Networks = image, []string{inner.Name}
			requests[i].Started, requests[i].Logger = true, log.New(io.Discard, "", 0)
		}
		started, err = testcontainers.ParallelContainers(ctx, requests, testcontainers.ParallelContainersOptions{})
		sure.OK(b, err)
	})
}
