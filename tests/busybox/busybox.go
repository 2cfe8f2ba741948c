// Package busybox makes small images for the project's own suites, with nothing pulled.
package busybox

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/proofbox/proofbox/tests/need"
)

var importing sync.Mutex

// Image returns an image that holds /busybox and a page, /www/index.html, of the given text. It serves
// that on port 80 unless it is given another command.
func Image(t testing.TB, page string) string {
	t.Helper()
	need.Docker(t)
	program, err := os.ReadFile(need.Program(t, "busybox")) // from Debian's busybox-static
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	files := fstest.MapFS{
		"busybox": {Data: program, Mode: 0o755}, "www": {Mode: os.ModeDir | 0o755}, "www/index.html": {Data: []byte(page), Mode: 0o644},
	}
	if err := w.AddFS(files); err != nil || w.Close() != nil {
		t.Fatal("archiving busybox:", err)
	}
	name := fmt.Sprintf("proofbox-test-busybox:%.8x", sha256.Sum256(archive.Bytes()))
	importing.Lock()
	defer importing.Unlock()
	if exec.Command("docker", "image", "inspect", name).Run() == nil {
		return name
	}
	load := exec.Command("docker", "import", "--change", `CMD ["/busybox", "httpd", "-f", "-v", "-h", "/www"]`, "-", name)
	load.Stdin = &archive
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("importing %s: %v\n%s", name, err, out)
	}
	return name
}
