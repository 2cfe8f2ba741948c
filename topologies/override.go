package topologies

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// ParseArgs reads key=value pairs from a command line. A value is TOML if it parses as such, and otherwise
// a string. A dotted key, as in options.b=3, sets a key of an inner table.
func ParseArgs(pairs []string) (Table, error) {
	table := Table{}
	for _, pair := range pairs {
		path, value, err := parsePair(pair)
		if err == nil {
			_, err = set(table, path, value)
		}
		if err != nil {
			return nil, &Error{Err: fmt.Errorf("%s: %w", pair, err)}
		}
	}
	return table, nil
}

func parsePair(pair string) (path []string, value json.RawMessage, err error) {
	key, text, ok := strings.Cut(pair, "=")
	path = strings.Split(strings.TrimSpace(key), ".")
	if !ok || slices.Contains(path, "") || len(path) > maxDepth {
		return nil, nil, errors.New("write it as key=value")
	}
	table, _, mistake := parseTOML([]byte("value = " + text))
	if mistake == nil && len(table) == 1 && !isTime(text) {
		return path, table["value"], nil
	}
	value, err = json.Marshal(text)
	return path, value, err
}

// isTime reports whether TOML takes a value for a date or a time, as it does 10:30. No key holds either.
func isTime(text string) bool {
	var into struct{ Value toml.Primitive }
	meta, err := toml.Decode("Value = "+text, &into)
	return err == nil && meta.Type("Value") == "Datetime"
}

// override applies one key=value to a file's values, and takes the blame for later mistakes in them.
func (f *File) override(root Table, pair string) error {
	path, value, err := parsePair(pair)
	if err != nil {
		return err
	}
	if section := path[0]; len(path) > 1 && root[section] == nil && slices.Contains([]string{"group", "step", "load"}, section) {
		return fmt.Errorf("the file has no [[%s]]", section)
	}
	if path, err = set(root, path, value); err != nil {
		return err
	}
	at := strings.Join(path, ".")
	maps.DeleteFunc(f.origins, func(key string, _ origin) bool { return strings.HasPrefix(key, at+".") })
	f.origins[at] = origin{override: pair}
	if _, ok := f.origins[path[0]]; !ok {
		f.origins[path[0]] = origin{override: pair}
	}
	if at == "network.model" {
		return f.dropOtherModels(root)
	}
	return nil
}

// dropOtherModels removes the file's keys for the model that an override has replaced.
func (f *File) dropOtherModels(root Table) (err error) {
	var network Table
	if err := json.Unmarshal(root["network"], &network); err != nil {
		return err
	}
	for key, model := range modelOfKey {
		if string(network["model"]) != strconv.Quote(model) && f.origins["network."+key].override == "" {
			delete(network, key)
		}
	}
	root["network"], err = json.Marshal(network)
	return err
}

// set puts a value at a path in a table, and returns the path with each list entry as an index from 0.
func set(table Table, path []string, value json.RawMessage) ([]string, error) {
	changed, rest, err := replace(table[path[0]], path[0], path[1:], value)
	if err != nil {
		return nil, err
	}
	table[path[0]] = changed
	return append([]string{path[0]}, rest...), nil
}

// replace returns old, which is the value of key, with what lies at path inside it replaced.
func replace(old json.RawMessage, key string, path []string, value json.RawMessage) (json.RawMessage, []string, error) {
	if len(path) == 0 {
		return value, nil, nil
	}
	var list []json.RawMessage
	if json.Unmarshal(old, &list) == nil {
		i, err := entry(list, key, path[0])
		if err != nil {
			return nil, nil, err
		}
		if list[i], path, err = replace(list[i], key, path[1:], value); err != nil {
			return nil, nil, err
		}
		changed, err := json.Marshal(list)
		return changed, append([]string{strconv.Itoa(i)}, path...), err
	}
	table := Table{}
	if old != nil && json.Unmarshal(old, &table) != nil {
		return nil, nil, fmt.Errorf("%s has no keys inside it", key)
	}
	path, err := set(table, path, value)
	if err != nil {
		return nil, nil, err
	}
	changed, err := json.Marshal(table)
	return changed, path, err
}

// entry finds a list's entry by its name, or by its number from 1.
func entry(list []json.RawMessage, kind, name string) (int, error) {
	known := make([]string, len(list))
	for i, item := range list {
		var named struct{ Name string }
		if json.Unmarshal(item, &named) == nil {
			known[i] = named.Name
		}
	}
	if i := slices.Index(known, name); i >= 0 {
		return i, nil
	}
	n, err := strconv.Atoi(name)
	if err != nil {
		return 0, Unknown(kind, name, known)
	}
	if n < 1 || n > len(list) {
		return 0, fmt.Errorf("there is no %s %d; they are numbered from 1 to %d", kind, n, len(list))
	}
	return n - 1, nil
}
