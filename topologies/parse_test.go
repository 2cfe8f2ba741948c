package topologies

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

const ring = "[[group]]\nname = \"ring\"\ncount = 3\nrun = \"pastry\"\n" // four lines

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func mustParse(t testing.TB, text string, overrides ...string) *File {
	t.Helper()
	f, err := Parse("lab.toml", []byte(text), overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func wantMistake(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v (%[1]T)\nwant an *Error with %s", err, want)
	}
}

func wantSameFile(t *testing.T, want, got *File) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(File{})); diff != "" {
		t.Error(diff)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	f := mustParse(t, string(fixture(t, "every-key.toml")))
	want := Network{
		Model: FromFile, File: "labelled.csv", Values: "rtt", Unit: "ms", Jitter: Duration(1500 * time.Microsecond),
		Loss: 0.007, Duplicate: 0.01, Reorder: 0.02, Corrupt: 0.001, Rate: 10e6,
	}
	if f.Network != want || *f.Seed != -7 || f.Groups[1].Memory != 512<<20 || string(f.Steps[0].Args["sides"]) != `["50%",["ring-1","db"]]` {
		t.Errorf("read as %+v", f)
	}
	// The fixture sets each key of a group somewhere, so the round trip below covers them all.
	unset := fieldsByKey(reflect.TypeFor[Group]())
	for _, g := range f.Groups {
		for _, key := range keysSet(g) {
			delete(unset, key)
		}
	}
	if len(unset) > 0 {
		t.Errorf("the fixture lacks %v", unset)
	}
	text, err := f.TOML()
	if err != nil {
		t.Fatal(err)
	}
	wantSameFile(t, f, mustParse(t, string(text)))
}

func TestFileMeansTheSameHoweverSaved(t *testing.T) {
	clean := string(fixture(t, "every-key.toml"))
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{"BOM": "\ufeff" + clean, "CRLF": windows, "UTF-16": utf16} {
		t.Run(name, func(t *testing.T) {
			f := mustParse(t, text)
			wantSameFile(t, mustParse(t, clean), f)
			wantMistake(t, f.Errorf("network.file", "here"), "lab.toml:9: here")
		})
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const step, program = ring + "[[step]]\n", "[[group]]\nname = \"a\"\nimage = \"x\"\n"
	for text, want := range map[string]string{
		"":                                           `lab.toml: there are no nodes`,
		"sede = 1\n" + ring:                          `:1: unknown key "sede"; did you mean "seed"?`,
		"Seed = 1\n" + ring:                          `:1: unknown key "Seed"; did you mean "seed"?`,
		"format = 2\nlater = true\n":                 `:1: the file has format 2`,
		"runtime = \"simm\"\n" + ring:                `:1: unknown runtime "simm"; did you mean "sim"?`,
		"tolerance = nan\n":                          `:1: nan is not a finite number`,
		ring + "[network]\njitter = 50":              `:6: jitter: 50 needs its unit, as in "50ms"`,
		ring + "[network]\njitter = \"50\"":          `:6: jitter: "50" is not a duration`,
		ring + "[network]\njitter = 50ms":            `text goes in quotes: jitter = "50ms"`,
		ring + "[network]\nloss = 0.1":               `:6: loss: 0.1 needs its unit`,
		ring + "[network]\nmodel = \"plain\"":        `:6: unknown model "plain"; did you mean "plane"?`,
		ring + "[network]\nrtt = \"5ms\"":            `:6: rtt needs model = "uniform"`,
		ring + "[network]\nmodel = \"file\"":         `:6: model "file" needs a file`,
		"[group]\nname = \"a\"":                      `:1: group: must be a list of tables`,
		"[[groups]]\nname = \"a\"":                   `:1: unknown key "groups"; did you mean "group"?`,
		ring + ring:                                  `:6: there is already a group named "ring"`,
		ring + "image = \"x\"":                       `:5: a group cannot have both run and image`,
		ring + "command = [\"x\"]":                   `:5: command is for a group with image`,
		ring + "sites = [\n\"a\",\n2]":               `:7: sites: must be a string in quotes, not 2`,
		ring + "beside = \"ring-1\"":                 `:5: beside must name a node or group that comes earlier`,
		ring + program + "beside = \"ring-4\"":       `:8: there is no node at "ring-4"`,
		ring + program + "after = [\"rnig\"]":        `:8: unknown group "rnig"; did you mean "ring"?`,
		program + "after = [\"a\"]":                  `:4: group "a" would wait for itself`,
		program + "ports = [\"80:http\"]":            `:4: "80:http" is not a port`,
		program + "count = 2\nports = [\"8080:80\"]": `:5: several nodes cannot share port 8080`,
		program + "volumes = [\"data\"]":             `:4: volumes: "data" must be an absolute path`,
		program + "count = 1000001":                  `:4: too many nodes`,
		program + "count = -1":                       `:4: count cannot be negative`,
		program + "[group.ready]\nprot = 80":         `:5: unknown key "prot"; did you mean "port"?`,
		"[[group]]\nname = \"a b\"":                  `:2: "a b" cannot name a group`,
		"[[group]]\nname = \"rest\"":                 `:2: "rest" is a selector`,
		ring + "[[group]]\nname = \"ring-2\"":        `:6: "ring-2" is also the name of a node`,
		step + "within = \"1s\"":                     `:5: a step needs do`,
		step + "do = 1\n[[step]]\ndo = \"heal\"":     `:6: do: must be a string`,
		step + "do = \"heal\"\nname = \"a-b\"":       `:7: "a-b" cannot name a step`,
		ring + "[[load]]\nname = \"w\"":              `:5: load "w" needs either command or do`,
		"a" + strings.Repeat(".a", 100_000) + " = 1": `:1: keys are too long, or nested too deeply`,
		"a = " + strings.Repeat("[", 500_000):        `:1: keys are too long, or nested too deeply`,
		ring + strings.Repeat("#\n", 1<<19):          `larger than the limit of 1MiB`,
		ring + strings.Repeat("[[step]]\n", 10_001):  `:10005: the file has 10001 steps; the limit is 10000`,
	} {
		_, err := Parse("lab.toml", []byte(text))
		wantMistake(t, err, want)
	}
}

func TestErrorfFindsTheNearestLine(t *testing.T) {
	f := mustParse(t, ring+`[group.options]
b = 3
[[step]]
do = "wait"
[[step]]
do = "lookup"
expect = [
  "a", # a comment
  "b",
]
options = { x = 1 }
`)
	for at, want := range map[string]string{
		"group.0.options.b": ":6:", "step.0": ":7:", "step.0.for": ":7:", "step.1.do": ":10:",
		"step.1.expect.1": ":13:", "step.1.options.x": ":15:", "network.file": "lab.toml: ",
	} {
		wantMistake(t, f.Errorf(at, "wrong"), want)
	}
}

func TestGoValuesAreValidated(t *testing.T) {
	f := &File{Groups: []Group{{Name: "db", Image: "x"}}, Steps: []Step{{Do: "heal"}, {}}}
	wantMistake(t, f.Validate(), "step 2: a step needs do")
	f.Steps, f.Network.Loss = nil, 1.5
	wantMistake(t, f.Validate(), `loss: "150%" is over 100%`)
	f.Network.Loss, f.Groups[0].Ready.Within = 0.5, -1
	wantMistake(t, f.Validate(), `group db: within: "-1ns" is negative`)
}

func TestOverrides(t *testing.T) {
	const text = "[network]\nmodel = \"uniform\"\nrtt = \"5ms\"\n" + ring + "[[step]]\nname = \"before\"\ndo = \"lookup\"\n[[step]]\ndo = \"kill\"\n"
	got := mustParse(t, text, "seed=3", "network.model=plane", "group.ring.count=50", "group.ring.options.b=3", "step.before.count=10", "step.2.nodes=20%")
	wantSameFile(t, mustParse(t, `seed = 3
network.model = "plane"
group = [{ name = "ring", count = 50, run = "pastry", options.b = 3 }]
step = [{ name = "before", do = "lookup", count = 10 }, { do = "kill", nodes = "20%" }]`), got)
	wantMistake(t, got.Errorf("step.1.nodes", "wrong"), "lab.toml: with step.2.nodes=20%: wrong")

	for override, want := range map[string]string{
		"group.rign.count=1": `unknown group "rign"; did you mean "ring"?`,
		"group.ring.cuont=1": `with group.ring.cuont=1: unknown key "cuont"; did you mean "count"?`,
		"netwrok.loss=1%":    `with netwrok.loss=1%: unknown key "netwrok"`,
		"network.rtt=50":     `with network.rtt=50: rtt: 50 needs its unit`,
		"network.model.x=1":  `model has no keys inside it`,
		"step.3.count=1":     `there is no step 3`,
		"load.1.every=1s":    `the file has no [[load]]`,
		"seed":               `write it as key=value`,
	} {
		_, err := Parse("lab.toml", []byte(text), override)
		wantMistake(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fixture(f, "every-key.toml"), "group.ring.options.b=3")
	f.Add([]byte(ring+"[[step]]\ndo = 'wait'\nfor = '1s'"), "step.1.x=[1, {a = 2e40}]")
	f.Fuzz(func(t *testing.T, text []byte, override string) {
		for _, overrides := range [][]string{nil, {override}} {
			file, err := Parse("lab.toml", text, overrides...)
			if err != nil {
				wantMistake(t, err, "lab.toml")
				continue
			}
			written, err := file.TOML()
			if err != nil {
				t.Fatal(err)
			}
			if again, err := mustParse(t, string(written)).TOML(); err != nil || len(again) > len(written) {
				t.Errorf("wrote\n%s\nand then\n%s\n%v", written, again, err)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	text := ring + strings.Repeat("[[step]]\ndo = \"lookup\"\ncount = 10\nexpect = [\"success == 1\"]\n", MaxSteps)
	for b.Loop() {
		mustParse(b, text)
	}
}
