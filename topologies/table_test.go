package topologies

import (
	"encoding"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type direction struct {
	OneWay bool `json:"one_way"`
}

type arguments struct {
	direction
	Count  int        `json:"count"`
	Within *Duration  `json:"within"`
	Sides  []Selector `json:"sides"`
	Inner  Table      `json:"options"`
}

func TestDecodeKeepsAbsentFieldsAndEncodeUndoesIt(t *testing.T) {
	table, err := ParseArgs([]string{"one_way=true", "within=1m", `sides=["a", ["b", "c"]]`, "options.b=3", "options.at=10:30:00"})
	if err != nil {
		t.Fatal(err)
	}
	got := arguments{Count: 7}
	want := arguments{direction{true}, 7, new(Duration(time.Minute)), []Selector{{"a"}, {"b", "c"}},
		Table{"b": json.RawMessage("3"), "at": json.RawMessage(`"10:30:00"`)}}
	if err := Decode(table, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	var back arguments
	if table, err = Encode(got); err != nil || Decode(table, &back) != nil || !reflect.DeepEqual(back, want) {
		t.Errorf("got back %+v, %v", back, err)
	}
}

func TestDecodeNamesTheKey(t *testing.T) {
	for pair, want := range map[string][2]string{
		"oneway=true":    {"oneway", `unknown key "oneway"; did you mean "one_way"?`},
		"one_way=yes":    {"one_way", `one_way: must be true or false, not "yes"`},
		"count=1.5":      {"count", `count: must be a whole number, not 1.5`},
		"sides=a":        {"sides", `sides: must be a list in [brackets], not "a"`},
		`sides=["a", 3]`: {"sides.1", `sides: must be a selector or a list of them, such as "ring-1", "30%" or "3 of ring", not 3`},
	} {
		table, _ := ParseArgs([]string{pair})
		err, ok := errors.AsType[*KeyError](Decode(table, new(arguments)))
		if !ok || [2]string{err.Key, err.Error()} != want {
			t.Errorf("%s: got %#v, want %q", pair, err, want)
		}
	}
}

type quantityOf[T any] interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func checkQuantity[T comparable, P quantityOf[T]](t *testing.T, values *rapid.Generator[T], good map[string]T, bad ...string) {
	var got T
	for text, want := range good {
		if err := P(&got).UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q read as %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", "50", "fast") {
		if P(&got).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q read as %v", text, got)
		}
	}
	for seed := range 500 {
		want := values.Example(seed)
		text, _ := P(&want).MarshalText()
		if err := P(&got).UnmarshalText(text); err != nil || got != want {
			t.Errorf("%#v was written as %q, and read as %#v, %v", want, text, got, err)
		}
	}
}

func TestQuantities(t *testing.T) {
	whole := rapid.Int64Range(0, 1<<52)
	checkQuantity(t, rapid.Map(rapid.Int64Range(0, math.MaxInt64), func(n int64) Duration { return Duration(n) }),
		map[string]Duration{"50ms": 50e6, "1.5 s": 15e8, "1h10m": 42e11}, "-1s", "1d")
	checkQuantity(t, rapid.Map(rapid.Float64Range(0, 1), func(x float64) Share { return Share(x) }),
		map[string]Share{"2%": 0.02, "0.7 %": 0.007, "100%": 1}, "101%", "-1%", "0.5")
	checkQuantity(t, rapid.Map(whole, func(n int64) Rate { return Rate(n) }),
		map[string]Rate{"10Mbit": 10e6, "1.5 gbit/s": 15e8, "64Kbps": 64e3}, "10MB", "10MBps", "10MB/s", "0.1bit", "99999999Tbit")
	checkQuantity(t, rapid.Map(whole, func(n int64) Size { return Size(n) }),
		map[string]Size{"512MB": 512e6, "1GiB": 1 << 30}, "10Mbit")
	for d, want := range map[Duration]string{Duration(2 * time.Hour): "2h", Duration(10 * time.Minute): "10m", Duration(time.Hour + time.Second): "1h1s"} {
		if d.String() != want {
			t.Errorf("%v, want %s", d, want)
		}
	}
}
