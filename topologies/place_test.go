package topologies

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/proofbox/proofbox/tests/need"
	"github.com/proofbox/proofbox/topologies/internal/geo"
	"github.com/proofbox/proofbox/topologies/internal/internet"
)

var networks = []Network{
	{Model: Internet}, {Model: Plane}, {Model: Uniform, RTT: Duration(40 * time.Millisecond)}, {Model: FromFile, File: "testdata/labelled.csv"},
}

// world places n nodes of one group.
func world(t testing.TB, network Network, seed uint64, n int, sites ...string) *World {
	t.Helper()
	w, err := (&File{Network: network, Groups: []Group{{Sites: sites}}}).Place(seed, make([]int, n))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestLaterNodesMoveNoEarlierOnes(t *testing.T) {
	for _, network := range networks {
		small, large := world(t, network, 5, 30), world(t, network, 5, 90)
		for a := range 30 {
			for b := range 30 {
				if small.Places[a] != large.Places[a] || small.Delay(a, b) != large.Delay(a, b) || (small.Delay(a, b) == 0) != (a == b) {
					t.Fatalf("%s: %d to %d takes %v, and %v in a larger lab", network.Model, a, b, small.Delay(a, b), large.Delay(a, b))
				}
			}
		}
		if network.Model != Uniform && slices.Equal(small.Places, world(t, network, 6, 30).Places) {
			t.Errorf("%s: the seed changes nothing", network.Model)
		}
	}
}

func TestBesideSharesASpot(t *testing.T) {
	for _, network := range networks {
		f := &File{Network: network, Groups: []Group{{Name: "db", Count: new(2)}, {Name: "client", Count: new(3), Beside: "db"}, {Name: "probe", Beside: "db-2"}}}
		w, err := f.Place(1, []int{0, 0, 1, 1, 1, 2})
		if err != nil {
			t.Fatal(err)
		}
		for node, db := range map[int]int{2: 0, 3: 1, 4: 0, 5: 1} {
			if w.Delay(node, db) != besideDelay || w.Hops(node, db) != 1 || w.Delay(node, 1-db) != w.Delay(db, 1-db) {
				t.Errorf("%s: node %d is not beside %d", network.Model, node, db)
			}
		}
	}
}

func TestPlaneIsEuclidean(t *testing.T) {
	w := world(t, Network{Model: Plane}, 1, 200)
	a, b := w.Places[0], w.Places[1]
	if want := time.Duration(math.Hypot(a.X-b.X, a.Y-b.Y) * 100e3); (w.Delay(0, 1) - want).Abs() > time.Microsecond {
		t.Errorf("%+v to %+v takes %v, want %v", a, b, w.Delay(0, 1), want)
	}
	// The median distance in a unit square is 0.512.
	if s := w.Stats(); s.ViolatingTriples != 0 || s.RelayPairs != 0 || (s.RTTP50-102*time.Millisecond).Abs() > 8*time.Millisecond {
		t.Errorf("%+v", s)
	}
}

func TestHopsGrowWithDistance(t *testing.T) {
	for rtt, want := range map[time.Duration]int{0: 1, 1: 2, 10: 5, 100: 15, 430: 32, 9000: 32} {
		if got := world(t, Network{Model: Uniform, RTT: Duration(rtt * time.Millisecond)}, 1, 2).Hops(0, 1); got != want {
			t.Errorf("%d hops at %d ms, want %d", got, rtt, want)
		}
	}
}

func checkLikeTheRealInternet(t testing.TB, seed uint64) Stats {
	s := world(t, Network{}, seed, 250).Stats()
	if s.RTTP50 < 120*time.Millisecond || s.RTTP50 > 160*time.Millisecond ||
		s.ViolatingTriples < 0.1 || s.ViolatingTriples > 0.2 || s.RelayPairs < 0.25 || s.RelayPairs > 0.45 {
		t.Errorf("seed %d: %+v", seed, s)
	}
	return s
}

func TestInternetIsAsNonEuclideanAsTheRealOne(t *testing.T) {
	for seed := range uint64(40) {
		checkLikeTheRealInternet(t, seed)
	}
}

// BenchmarkInternetSeeds tries a seed an iteration, and reports the extremes.
func BenchmarkInternetSeeds(b *testing.B) {
	figures := map[string][]float64{}
	for seed := uint64(0); b.Loop(); seed++ {
		s := checkLikeTheRealInternet(b, seed)
		for name, value := range map[string]float64{"rtt-ms": s.RTTP50.Seconds() * 1e3, "triples": s.ViolatingTriples, "relay": s.RelayPairs} {
			figures[name] = append(figures[name], value)
		}
	}
	for name, values := range figures {
		b.ReportMetric(slices.Min(values), "least-"+name)
		b.ReportMetric(slices.Max(values), "most-"+name)
	}
}

func TestNothingOutrunsLight(t *testing.T) {
	var sites []string
	for _, city := range internet.Cities() {
		sites = append(sites, city.Name)
	}
	for _, w := range []*World{world(t, Network{}, 1, len(sites), sites...), world(t, Network{}, 1, 500)} {
		for i, a := range w.Places {
			for j, b := range w.Places[:i] {
				light := geo.Point{Lat: a.Lat, Lon: a.Lon}.Fibre(geo.Point{Lat: b.Lat, Lon: b.Lon})
				if delay := w.Delay(i, j); delay <= light || delay > 450*time.Millisecond || delay != w.Delay(j, i) {
					t.Fatalf("%s to %s takes %v, and light %v", a.Site, b.Site, delay, light)
				}
			}
		}
	}
}

func TestNamedCitiesAreTheSameOnEverySeed(t *testing.T) {
	sites := []string{"Frankfurt", "frankfurt am main", "new-york", "São Paulo", "TOKYO"}
	w, other := world(t, Network{}, 1, 5, sites...), world(t, Network{}, 2, 5, sites...)
	for node, ms := range map[int][2]time.Duration{1: {1, 2}, 2: {70, 95}, 3: {165, 215}, 4: {200, 250}} {
		if rtt := w.rtt(0, node); rtt < ms[0]*time.Millisecond || rtt > ms[1]*time.Millisecond || rtt != other.rtt(0, node) {
			t.Errorf("Frankfurt to %s and back takes %v, and %v on another seed", w.Places[node].Site, rtt, other.rtt(0, node))
		}
	}
	_, err := mustParse(t, ring+`sites = ["Tokio"]`).Place(1, []int{0})
	wantMistake(t, err, `lab.toml:5: unknown site "Tokio"; did you mean "Tokyo"?`)
}

func TestNodesTakeDistinctSitesUntilTheyRunOut(t *testing.T) {
	f := &File{Network: networks[3], Groups: []Group{{Sites: []string{"oslo", "Sao Paulo"}}, {}}}
	w, err := f.Place(1, []int{0, 0, 1, 1, 1, 1, 1, 1, 1, 1})
	if err != nil {
		t.Fatal(err)
	}
	nodes := map[string]int{}
	for i, place := range w.Places {
		if nodes[place.Site]++; nodes[place.Site] != 1+i/5 {
			t.Fatalf("node %d shares a site too early: %+v", i, w.Places)
		}
	}
	if w.Delay(0, 1) != 107375*time.Microsecond || w.Delay(1, 0) != 107500*time.Microsecond || w.Places[0].Region != "europe" {
		t.Errorf("%v there and %v back, from %+v", w.Delay(0, 1), w.Delay(1, 0), w.Places[0])
	}
}

func TestMistakesInDataNameTheirFile(t *testing.T) {
	dir := t.TempDir()
	// UTF-16 with a byte order mark, as a spreadsheet saves "Unicode text".
	if err := os.WriteFile(filepath.Join(dir, "rtt.txt"), []byte("\xff\xfe0\x00\t\x005\x00\n\x00-\x005\x00\t\x000\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	huge := filepath.Join(dir, "huge")
	if err := os.WriteFile(huge, nil, 0o600); err != nil || os.Truncate(huge, 1<<36) != nil {
		t.Fatal("cannot make a sparse file", err)
	}
	for name, want := range map[string]string{
		"rtt.txt": "rtt.txt:2: the delay -5 is negative",
		"absent":  "lab.toml:7: cannot read " + filepath.Join(dir, "absent"),
		"huge":    "larger than the limit of 64MiB",
	} {
		f := mustParse(t, ring+"[network]\nmodel = 'file'\nfile = '"+name+"'")
		f.Path = filepath.Join(dir, "lab.toml")
		_, err := f.Place(1, []int{0})
		wantMistake(t, err, want)
	}
}

// The figures of the measured sets were computed apart from this package, from random samples.
func TestMeasuredInternets(t *testing.T) {
	for _, c := range []struct {
		Network
		sites, filled          int
		rttMs, triples, relays float64
	}{
		{Network{File: "netlatency/PlanetLabData_1"}, 490, 0, 135, 0.175, 0.39},
		{Network{File: "netlatency/SeattleData_1", Unit: "s"}, 99, 65, 210, 0.52, 0.56},
		{Network{File: "geodec/ping_grouped.csv"}, 250, 391, 139, 0.138, 0.30},
		{Network{File: "cloudping/p50.json"}, 33, 0, 156, 0.071, 0.057},
		{Network{File: "hotstuff/aws.csv"}, 21, 0, 155, 0.068, 0.026},
		{Network{File: "cometbft/aws-latencies.csv", Values: "one-way"}, 13, 0, 138, 0.074, 0.013},
		{Network{File: "topology-zoo/Abilene.gml"}, 11, 0, 20, 0, 0},
		{Network{File: "topology-zoo/Geant2012.graphml"}, 40, 3, 19, 0, 0},
	} {
		t.Run(c.File, func(t *testing.T) {
			c.Model, c.File = FromFile, need.Data(t, c.File)
			w := world(t, c.Network, 1, c.sites)
			s := w.Stats()
			if s.Sites != c.sites || w.Filled != c.filled || math.Abs(s.RTTP50.Seconds()*1e3-c.rttMs) > 1 ||
				math.Abs(s.ViolatingTriples-c.triples) > 0.07*c.triples || math.Abs(s.RelayPairs-c.relays) > 0.05*c.relays {
				t.Errorf("%+v, with %d filled", s, w.Filled)
			}
		})
	}
}

func BenchmarkDelay(b *testing.B) {
	const n = 100_000
	for _, network := range networks {
		b.Run(network.Model, func(b *testing.B) {
			w, random := world(b, network, 1, n), rand.NewPCG(1, 1)
			for b.Loop() {
				x := random.Uint64()
				w.Delay(int(x>>32%n), int(x&math.MaxUint32%n))
			}
		})
	}
}

func BenchmarkPlace(b *testing.B) {
	for b.Loop() {
		world(b, Network{}, 1, 100_000)
	}
}
