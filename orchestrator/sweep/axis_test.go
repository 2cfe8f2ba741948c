package sweep

import (
	"slices"
	"strings"
	"testing"
)

func TestValuesSplitOnlyAtBareCommas(t *testing.T) {
	for list, want := range map[string][]string{
		`1, 2 ,3`:                     {"1", "2", "3"},
		`[],["a","b"]`:                {"[]", `["a","b"]`},
		`{ b = 3, leaf_set = 8 },{}`:  {"{ b = 3, leaf_set = 8 }", "{}"},
		`"a,\"b",'c,d',St John's,a=b`: {`"a,\"b"`, "'c,d'", "St John's", "a=b"},
	} {
		if axis, err := ParseAxis("k=" + list); err != nil || !slices.Equal(axis.Values, want) {
			t.Errorf("%s gives %q, %v", list, axis.Values, err)
		}
	}
	for _, text := range []string{"k", "=1", "k=", "k=1,,2", "k=1,1", "k=[1,2", `k="a`, "k=1]", `k="\`} {
		if axis, err := ParseAxis(text); err == nil {
			t.Errorf("%s is taken as %q", text, axis.Values)
		}
	}
}

func TestVariants(t *testing.T) {
	axis, err := ParseVariants([]string{`far: a=1; b="x;y"; c=site:Tokyo;`, "plain"})
	if err != nil || !slices.Equal(axis.overrides("far"), []string{"a=1", `b="x;y"`, "c=site:Tokyo"}) || len(axis.overrides("plain")) > 0 {
		t.Errorf("%+v, %v", axis, err)
	}
	for _, texts := range [][]string{{"a=1"}, {"nodes=site:Tokyo"}, {": a=1"}, {"x", "x: a=1"}} {
		if _, err := ParseVariants(texts); err == nil {
			t.Errorf("%q is taken", texts)
		}
	}
}

func TestSeeds(t *testing.T) {
	for text, want := range map[string][]int64{"3": {10, 11, 12}, "1, 7..9": {1, 7, 8, 9}, "5..5": {5}} {
		if seeds, err := ParseSeeds(text); err != nil || !slices.Equal(seeds.from(10), want) {
			t.Errorf("%s gives %v, %v", text, seeds.from(10), err)
		}
	}
	for _, text := range []string{"", "0", "-1", "3..1", "1,1", "a", "1-5", "2001", "-9223372036854775808..9223372036854775807"} {
		if _, err := ParseSeeds(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{`k=1,[2,"3"],'4'`, "1,2..5", "a: b=1; c=2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseVariants([]string{text})
		if seeds, err := ParseSeeds(text); err == nil && len(seeds.from(0)) > MaxRuns {
			t.Error("too many seeds")
		}
		if axis, err := ParseAxis(text); err == nil && (len(axis.Values) == 0 || !strings.Contains(text, axis.Values[0])) {
			t.Errorf("values %q", axis.Values)
		}
	})
}
