package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Axis is a key of the topology file, and the values that a sweep gives it.
type Axis struct {
	Key    string
	Values []string
}

// ParseAxis reads key=a,b,c. A comma inside quotes, brackets or braces belongs to its value.
func ParseAxis(text string) (Axis, error) {
	key, list, ok := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	if !ok || axis.Key == "" {
		return Axis{}, errors.New("write it as key=a,b,c")
	}
	var quote byte
	depth, start := 0, 0
	list += ","
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' && (depth > 0 || strings.TrimSpace(list[start:i]) == ""): // St John's is a plain word
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			value := strings.TrimSpace(list[start:i])
			if value == "" {
				return Axis{}, errors.New("a value is empty")
			} else if slices.Contains(axis.Values, value) {
				return Axis{}, fmt.Errorf("%s is there twice", value)
			} else if len(axis.Values) == MaxRuns {
				return Axis{}, errTooMany
			}
			axis.Values, start = append(axis.Values, value), i+1
		}
	}
	if start != len(list) {
		return Axis{}, errors.New("a quote or a bracket is unmatched")
	}
	return axis, nil
}

// Seeds are the seeds with which each setting is run: those listed, or else so many counting up from
// the run's own. The zero value is that one alone.
type Seeds struct {
	List  []int64
	Count int
}

// ParseSeeds reads a count such as 5, or a list of seeds and ranges such as 1,2,7..9.
func ParseSeeds(text string) (Seeds, error) {
	mistake := errors.New("give a count such as 5, or seeds such as 1,2,7..9")
	if count, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		if count < 1 {
			return Seeds{}, mistake
		} else if count > MaxRuns {
			return Seeds{}, errTooMany
		}
		return Seeds{Count: count}, nil
	}
	var seeds Seeds
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "..")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
		last, err2 := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
		if err1 != nil || err2 != nil || last < first {
			return Seeds{}, mistake
		}
		if uint64(last-first) >= uint64(MaxRuns-len(seeds.List)) {
			return Seeds{}, errTooMany
		}
		for i := range last - first + 1 {
			if slices.Contains(seeds.List, first+i) {
				return Seeds{}, fmt.Errorf("seed %d is there twice", first+i)
			}
			seeds.List = append(seeds.List, first+i)
		}
	}
	return seeds, nil
}

func (s Seeds) from(own int64) []int64 {
	if len(s.List) > 0 {
		return s.List
	}
	list := make([]int64, max(s.Count, 1))
	for i := range list {
		list[i] = own + int64(i)
	}
	return list
}

// settings gives every combination of the axes' values. The first axis changes fastest.
func settings(axes []Axis) [][]string {
	all := [][]string{nil}
	for _, axis := range axes {
		var longer [][]string
		for _, value := range axis.Values {
			for _, setting := range all {
				longer = append(longer, append(slices.Clip(setting), value))
			}
		}
		all = longer
	}
	return all
}
