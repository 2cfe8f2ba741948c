package labtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/topologies"
)

// Load returns a lab, not yet started, from a topology file. Overrides replace the file's values as
// the command's --set does: "group.ring.count=50".
func Load(t testing.TB, path string, overrides ...string) *Lab {
	t.Helper()
	file, err := topologies.Load(path, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return newLab(t, file)
}

// RunDir plays each topology file in a folder as a subtest, which fails if an expectation does.
// Prepare is called with each subtest and its lab before that starts: to call t.Parallel, say, or to
// set Simulate.
func RunDir(t *testing.T, dir string, prepare ...func(*testing.T, *Lab)) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	found := false
	for _, entry := range entries {
		name, extension := entry.Name(), filepath.Ext(entry.Name())
		if entry.IsDir() || !strings.EqualFold(extension, ".toml") || strings.HasPrefix(name, ".") {
			continue
		}
		found = true
		t.Run(strings.TrimSuffix(name, extension), func(t *testing.T) {
			lab := Load(t, filepath.Join(dir, name))
			for _, f := range prepare {
				f(t, lab)
			}
			lab.Start()
		})
	}
	if !found {
		t.Fatalf("%s holds no *.toml file, so nothing was tested", dir)
	}
}

// Options writes an overlay's options, such as "leaf_set=16" and "routing=secure", for a Group.
func (l *Lab) Options(pairs ...string) topologies.Table {
	l.t.Helper()
	options, err := topologies.ParseArgs(pairs)
	if err != nil {
		l.t.Fatal(err)
	}
	return options
}
