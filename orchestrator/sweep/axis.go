package sweep

import (
	"cmp"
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
	// Sets, if not nil, makes the values mere names, each of some overrides.
	Sets map[string][]string
}

// overrides are what one value changes in the file.
func (a Axis) overrides(value string) []string {
	if a.Sets != nil {
		return a.Sets[value]
	}
	return []string{a.Key + "=" + value}
}

func (a *Axis) add(value string) error {
	switch {
	case value == "":
		return errors.New("a value is empty")
	case slices.Contains(a.Values, value):
		return fmt.Errorf("%s is there twice", value)
	case len(a.Values) == MaxRuns:
		return errTooMany
	}
	a.Values = append(a.Values, value)
	return nil
}

// ParseAxis reads key=a,b,c. A comma inside quotes, brackets or braces belongs to its value.
func ParseAxis(text string) (Axis, error) {
	key, list, ok := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	if !ok || axis.Key == "" {
		return Axis{}, errors.New("write it as key=a,b,c")
	}
	values, err := split(list, ',')
	for i := 0; err == nil && i < len(values); i++ {
		err = axis.add(values[i])
	}
	return axis, err
}

// ParseVariants makes an axis of settings that each change several keys, or none. Each is written
// as "name: key=value; key=value", or as a name alone.
func ParseVariants(texts []string) (Axis, error) {
	axis := Axis{Key: "variant", Sets: map[string][]string{}}
	for _, text := range texts {
		name, list, _ := strings.Cut(text, ":")
		name = strings.TrimSpace(name)
		pairs, err := split(list, ';')
		if name == "" || strings.Contains(name, "=") {
			err = errors.New(`write it as "name: key=value; key=value"`)
		}
		if err = cmp.Or(err, axis.add(name)); err != nil {
			return Axis{}, fmt.Errorf("%s: %w", text, err)
		}
		axis.Sets[name] = slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" })
	}
	return axis, nil
}

// split cuts a list at each separator that is outside quotes, brackets and braces.
func split(list string, separator byte) (parts []string, err error) {
	var quote byte
	depth, start := 0, 0
	list += string(separator)
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' && (i == 0 || strings.IndexByte(" ,=[", list[i-1]) >= 0): // St John's is plain text
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if start != len(list) {
		return nil, errors.New("a quote or a bracket is unmatched")
	}
	return parts, nil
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
