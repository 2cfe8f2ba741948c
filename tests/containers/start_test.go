package containers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"

	"github.com/proofbox/proofbox/tests/sure"
)

func lab(nodes int) string {
	return fmt.Sprintf("seed = 1\n[network]\nmodel = \"internet\"\n[[group]]\nname = \"n\"\nrun = \"pastry\"\ncount = %d\n", nodes)
}

// up starts a lab that stays, and returns its name and how long it took until every node ran and was wired.
func (u *user) up() (name string, seconds float64) {
	var result struct {
		Lab       string
		UpSeconds float64 `json:"up_seconds"`
	}
	sure.OK(u, json.Unmarshal([]byte(u.run("up", u.file(), "--json")), &result))
	return result.Lab, result.UpSeconds
}

// BenchmarkStartBesideBridge starts 300 wired nodes, and then the same program in 300 containers on a
// Docker bridge, with 8 workers and no shaping.
func BenchmarkStartBesideBridge(b *testing.B) {
	const nodes = 300
	u := newUser(b, lab(nodes))
	engine, err := client.NewClientWithOpts(client.WithHost(sure.Docker(b, "context", "inspect", "-f", "{{.Endpoints.docker.Host}}")), client.WithAPIVersionNegotiation())
	sure.OK(b, err)
	defer engine.Close()
	for b.Loop() {
		name, ours := u.up()
		node, err := engine.ContainerInspect(b.Context(), name+".n-1")
		sure.OK(b, err)
		b.Logf("%d nodes were wired after %.1f s", nodes, ours)
		began := time.Now()
		u.run("down", name)
		b.ReportMetric(time.Since(began).Seconds(), "down-s")

		theirs := startOnBridge(b, engine, u.stem, nodes, container.Config{Image: node.Image, Entrypoint: node.Config.Entrypoint, Env: node.Config.Env})
		b.ReportMetric(ours, "proofbox-s")
		b.ReportMetric(theirs.Seconds(), "bridge-s")
		b.ReportMetric(theirs.Seconds()/ours, "times-as-fast")
	}
}

func startOnBridge(b *testing.B, engine *client.Client, bridge string, count int, config container.Config) time.Duration {
	sure.Docker(b, "network", "create", "--internal", bridge)
	defer sure.Docker(b, "network", "rm", bridge)
	each := func(atOnce int, f func(name string) error) error {
		var workers errgroup.Group
		workers.SetLimit(atOnce)
		for i := range count {
			workers.Go(func() error { return f(fmt.Sprint(bridge, "-", i)) })
		}
		return workers.Wait()
	}
	began := time.Now()
	err := each(8, func(name string) error {
		if _, err := engine.ContainerCreate(b.Context(), &config, &container.HostConfig{NetworkMode: container.NetworkMode(bridge)}, nil, nil, name); err != nil {
			return err
		}
		return engine.ContainerStart(b.Context(), name, container.StartOptions{})
	})
	took := time.Since(began)
	b.Logf("%d containers were on the bridge after %v", count, took)
	// Engine 20.10 can miscount containers that leave a network together, and then never removes it.
	sure.OK(b, errors.Join(err, each(1, func(name string) error {
		return engine.ContainerRemove(b.Context(), name, container.RemoveOptions{Force: true})
	})))
	return took
}

// BenchmarkMemoryAndKill measures all the memory that the kernel cannot take back from a ring,
// the engine's and the kernel's own included; and then how long its lab outlives a killed command.
// The engine must be on this machine, and nothing else should run.
func BenchmarkMemoryAndKill(b *testing.B) {
	for _, nodes := range []int{300, 1000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { memoryAndKill(b, nodes) })
	}
}

func memoryAndKill(b *testing.B, nodes int) {
	u := newUser(b, lab(nodes)+"[[step]]\ndo = \"settle\"\nwithin = \"2m\"\n[[step]]\ndo = \"lookup\"\ncount = 3000\n"+strings.TrimPrefix(long, idle))
	for b.Loop() {
		before := heldMemory(b)
		p := u.start("run", u.file())
		for _, stage := range []string{fmt.Sprint("starting ", nodes/2), "is up", "lookup", "holding"} {
			p.says(stage)
		}
		b.ReportMetric((heldMemory(b)-before)/float64(nodes), "MB/node")
		sure.OK(b, p.Process.Kill())
		began := time.Now()
		for len(u.labs()) > 0 {
			time.Sleep(time.Second)
		}
		b.ReportMetric(time.Since(began).Seconds(), "s-after-kill")
	}
}

func heldMemory(b *testing.B) (megabytes float64) {
	text, err := os.ReadFile("/proc/meminfo")
	sure.OK(b, err)
	for _, match := range regexp.MustCompile(`(?m)^(?:AnonPages|Mapped|Slab|KernelStack|PageTables|Percpu): +(\d+) kB`).FindAllSubmatch(text, -1) {
		kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
		megabytes += kibibytes * 1024 / 1e6
	}
	return megabytes
}
