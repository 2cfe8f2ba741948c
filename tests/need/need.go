// Package need skips a test whose machine lacks something, and says how to get it.
// In CI such a test fails instead.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Missing ends the test for the reason given.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("CI skips nothing: " + reason)
	}
	t.Skip(reason)
}

var engine = sync.OnceValue(func() error { return exec.Command("docker", "version").Run() })

// Docker needs a running engine.
func Docker(t testing.TB) {
	t.Helper()
	if engine() != nil {
		Missing(t, "no Docker engine answers: start one, or set DOCKER_HOST, to run the container suites")
	}
}

// Data returns the path of a file of measured latencies.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("PROOFBOX_DATA")
	if dir == "" {
		Missing(t, "set PROOFBOX_DATA to the folder of measured latencies (see docs/networks.md) to run this")
	}
	return filepath.Join(dir, name)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "install "+name+" to run this; .ci/run lists the Debian packages")
	}
	return path
}
