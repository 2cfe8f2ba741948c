//go:build linux && amd64

package guest

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/proofbox/proofbox/tests/need"
)

var linksFlags = flag.String("links-flags", "", "more flags for the conformance suite in the guest, such as -test.run=Loss")

func TestNetemLinksConform(t *testing.T) {
	g := newGuest(t)
	g.host(exec.Command("go", "test", "-c", "-o", g.share, "../links"))
	output := g.run(`
		cp /run/share/links.test .
		CI=true ./links.test -links netem -test.v -test.parallel 4 ` + *linksFlags)
	assert.Contains(t, output, "--- PASS")
}

func TestALabHealsOverNetemLinksInDocker(t *testing.T) {
	g := newGuest(t)
	need.Program(t, "dockerd")
	g.host(exec.Command("go", "build", "-o", g.share, "../../cmd/proofbox"))
	g.host(exec.Command("cp", "partition.toml", g.share))
	g.run(`
		/run/modprobe -a overlay tun
		dockerd --bridge=none --iptables=false --ip-forward=false >dockerd.log 2>&1 &
		cp /run/share/proofbox .
		timeout 120 sh -c 'until grep -q "API listen on" dockerd.log; do sleep 1; done' || { cat dockerd.log; exit 1; }
		./proofbox run --links netem --json /run/share/partition.toml >/run/share/result.json`)

	var result struct {
		OK    bool
		Links string
		Steps []struct{ OK bool }
	}
	encoded, err := os.ReadFile(filepath.Join(g.share, "result.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &result))
	assert.True(t, result.OK)
	assert.Equal(t, "netem", result.Links)
	assert.Len(t, result.Steps, 7)
}
