package browser

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/report"
	"github.com/proofbox/proofbox/tests/play"
)

// BenchmarkReport measures the report of a large run: the time to write it, its size, and the time
// until a browser has drawn it. PROOFBOX_LARGE_RUN may name a folder of paper-hops.toml to reuse.
func BenchmarkReport(b *testing.B) {
	b.Run("1000", func(b *testing.B) {
		measure(b, play.Try(b, play.File(b, "../../topologies/heal.toml", "group.ring.count=1000", "step.1.within=5m"), play.Sim).Dir, 5e6)
	})
	b.Run("100000", func(b *testing.B) {
		dir := os.Getenv("PROOFBOX_LARGE_RUN")
		if dir == "" {
			dir = play.Try(b, play.File(b, "../../topologies/paper-hops.toml"), play.Sim).Dir
		}
		measure(b, dir, 10e6)
	})
}

func measure(b *testing.B, dir string, limit int64) {
	path := filepath.Join(b.TempDir(), report.File)
	var err error
	for b.Loop() {
		err = report.Save(path, dir)
	}
	file, missing := os.Stat(path)
	if err = cmp.Or(err, missing); err != nil {
		b.Fatal(err)
	}
	p := newTab(b)
	began := time.Now()
	p.open(FileURL(path))
	p.await("#legend", "ring A")
	opened := time.Since(began)
	b.ReportMetric(float64(file.Size())/1e6, "MB")
	b.ReportMetric(opened.Seconds(), "s-to-open")
	if file.Size() > limit || opened > 2*time.Second {
		b.Errorf("the report has %d bytes and opens in %v; the limits are %d and 2 s", file.Size(), opened, limit)
	}
}
