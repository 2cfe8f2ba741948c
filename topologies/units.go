package topologies

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written with its unit: "50ms", "1m30s". It is never negative.
type Duration time.Duration

// Share is a part of a whole, from 0 to 1, written as a percentage: "2%".
type Share float64

// Rate is a number of bits a second, written with its unit: "10Mbit".
type Rate int64

// Size is a number of bytes, written with its unit: "512MB", "1GiB".
type Size int64

func (d Duration) String() string {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

func (s Share) String() string {
	// Moving the point in the shortest decimal form is exact, where multiplying by 100 is not.
	percent, ok := new(big.Rat).SetString(strconv.FormatFloat(float64(s), 'f', -1, 64) + "e2")
	if !ok {
		return fmt.Sprint(float64(s), "%")
	}
	digits, _ := percent.FloatPrec()
	return percent.FloatString(digits) + "%"
}

func (r Rate) String() string { return inLargestUnit(int64(r), rateUnits) }

func (s Size) String() string { return inLargestUnit(int64(s), sizeUnits) }

// UnmarshalText reads a duration with its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil {
		return fmt.Errorf(`%.60q is not a duration; write a number and its unit, as in "50ms", "30s" or "2h"`, text)
	}
	if parsed < 0 {
		return fmt.Errorf("%q is negative", text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalText reads a percentage.
func (s *Share) UnmarshalText(text []byte) error {
	number, unit := splitQuantity(text)
	if unit != "%" {
		return fmt.Errorf(`%.60q is not a share; write a percentage, as in "2%%"`, text)
	}
	share, err := strconv.ParseFloat(number+"e-2", 64)
	if err != nil || share > 1 {
		return fmt.Errorf("%.60q is over 100%%", text)
	}
	*s = Share(share)
	return nil
}

// UnmarshalText reads a rate in bit, kbit, Mbit, Gbit or Tbit, with or without "/s"; or in kbps, Mbps or Gbps.
func (r *Rate) UnmarshalText(text []byte) error {
	number, unit := splitQuantity(text)
	unit = strings.TrimSuffix(unit, "/s")
	if prefix, ok := strings.CutSuffix(unit, "bps"); ok {
		unit = prefix + "bit"
	}
	bits, ok := scale(number, unit, rateUnits)
	if !ok {
		return fmt.Errorf(`%.60q is not a rate; write bits a second, as in "500kbit", "10Mbit" or "1Gbit"`, text)
	}
	*r = Rate(bits)
	return nil
}

// UnmarshalText reads a size in B, kB, MB, GB or TB, or in KiB, MiB, GiB or TiB.
func (s *Size) UnmarshalText(text []byte) error {
	number, unit := splitQuantity(text)
	size, ok := scale(number, unit, sizeUnits)
	if !ok {
		return fmt.Errorf(`%.60q is not a size; write a number and its unit, as in "512MB" or "1GiB"`, text)
	}
	*s = Size(size)
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// MarshalText writes what UnmarshalText reads.
func (s Share) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// MarshalText writes what UnmarshalText reads.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// MarshalText writes what UnmarshalText reads.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalJSON refuses a bare number.
func (d *Duration) UnmarshalJSON(data []byte) error { return withUnit(data, d, "ms") }

// UnmarshalJSON refuses a bare number.
func (s *Share) UnmarshalJSON(data []byte) error { return withUnit(data, s, "%") }

// UnmarshalJSON refuses a bare number.
func (r *Rate) UnmarshalJSON(data []byte) error { return withUnit(data, r, "Mbit") }

// UnmarshalJSON refuses a bare number.
func (s *Size) UnmarshalJSON(data []byte) error { return withUnit(data, s, "MB") }

func withUnit(data []byte, into encoding.TextUnmarshaler, example string) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		return into.UnmarshalText([]byte(text))
	}
	if _, err := strconv.ParseFloat(string(data), 64); err == nil {
		return fmt.Errorf(`%s needs its unit, as in "%s%s"`, data, data, example)
	}
	return mismatch(fmt.Sprintf(`a number and its unit, as in "10%s"`, example), data)
}

type unit struct {
	name   string
	factor int64
}

// Largest first.
var (
	rateUnits = []unit{{"Tbit", 1e12}, {"Gbit", 1e9}, {"Mbit", 1e6}, {"kbit", 1e3}, {"bit", 1}}
	sizeUnits = []unit{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
		{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1},
	}
)

var quantity = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*(\S+)\s*$`)

func splitQuantity(text []byte) (number, unit string) {
	parts := quantity.FindSubmatch(text)
	if parts == nil {
		return "", ""
	}
	return string(parts[1]), string(parts[2])
}

// scale refuses a quantity that would round to 0, since 0 means no limit.
func scale(number, name string, units []unit) (int64, bool) {
	value, err := strconv.ParseFloat(number, 64)
	for _, u := range units {
		if err == nil && strings.EqualFold(u.name, name) {
			scaled := math.Round(value * float64(u.factor))
			return int64(scaled), scaled < 1<<53 && (scaled > 0 || value == 0)
		}
	}
	return 0, false
}

func inLargestUnit(n int64, units []unit) string {
	for _, u := range units {
		if n != 0 && n%u.factor == 0 {
			return strconv.FormatInt(n/u.factor, 10) + u.name
		}
	}
	return "0" + units[len(units)-1].name
}
