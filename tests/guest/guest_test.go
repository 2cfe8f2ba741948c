//go:build linux && amd64

package guest

import (
	"flag"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

var linksFlags = flag.String("links-flags", "", "more flags for the conformance suite in the guest, such as -test.run=Loss")

func TestNetemLinksConform(t *testing.T) {
	g := newGuest(t)
	g.host(exec.Command("go", "test", "-c", "-o", g.share, "../links"))
	output := g.run(1, `
		cp /run/share/links.test .
		CI=true ./links.test -links netem -test.v -test.parallel 4 `+*linksFlags)
	assert.Contains(t, output, "--- PASS")
}
