package topologies

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// TOML writes the file as a person would: one table for each group, step and load, with inner tables inline.
// Parse reads it back equal. Relative paths are written as they are.
func (f *File) TOML() ([]byte, error) {
	var w writer
	head := *f
	head.Network, head.Groups, head.Steps, head.Loads = Network{}, nil, nil, nil
	writeSection(&w, "", head)
	writeSection(&w, "[network]", f.Network)
	for _, group := range f.Groups {
		writeSection(&w, "[[group]]", group)
	}
	for _, load := range f.Loads {
		writeSection(&w, "[[load]]", load)
	}
	for _, step := range f.Steps {
		writeSection(&w, "[[step]]", step)
	}
	return bytes.TrimLeft(w.Bytes(), "\n"), w.err
}

// writer collects text, and keeps the first error.
type writer struct {
	bytes.Buffer
	err error
}

func (w *writer) note(err error) {
	if w.err == nil {
		w.err = err
	}
}

// writeSection writes a struct's keys in the order of its fields, with a step's arguments before its expectations.
func writeSection[T any](w *writer, header string, section T) {
	table, err := Encode(section)
	w.note(err)
	if len(table) == 0 {
		return
	}
	fields := fieldsByKey(reflect.TypeFor[T]())
	rank := func(key string) int {
		if index, ok := fields[key]; ok {
			return 2 * index[0]
		}
		return 2*fields["expect"][0] - 1
	}
	keys := slices.Sorted(maps.Keys(table))
	slices.SortStableFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
	fmt.Fprintf(w, "\n%s\n", header)
	for _, key := range keys {
		fmt.Fprintln(w, w.pair(key, table[key]))
	}
}

func (w *writer) pair(key string, value json.RawMessage) string {
	return toml.Key{key}.String() + " = " + w.inline(value)
}

// inline turns a JSON value into TOML on one line.
func (w *writer) inline(value json.RawMessage) string {
	var parts []string
	switch value[0] {
	case '{':
		table, err := Encode(value)
		w.note(err)
		for _, key := range slices.Sorted(maps.Keys(table)) {
			parts = append(parts, w.pair(key, table[key]))
		}
		if len(parts) == 0 {
			return "{}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case '[':
		var items []json.RawMessage
		w.note(json.Unmarshal(value, &items))
		for _, item := range items {
			parts = append(parts, w.inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case '"':
		var text string
		w.note(json.Unmarshal(value, &text))
		quoted, err := toml.Marshal(text)
		w.note(err)
		return string(quoted)
	case 'n':
		return "[]" // a nil list inside a list
	}
	if _, err := json.Number(value).Int64(); err != nil && !bytes.ContainsAny(value, ".eE") {
		return string(value) + ".0" // too large for a TOML integer
	}
	return string(value)
}
