package topologies

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Table holds keys whose meaning another package knows, such as a step's arguments.
type Table = map[string]json.RawMessage

// KeyError is an unknown key or a bad value in a Table. Its message names the key.
type KeyError struct {
	Key string // a path such as "ready.port" or "sides.1", as File.Errorf takes
	Err error

	unknown bool
}

func (e *KeyError) Error() string {
	if e.unknown {
		return e.Err.Error()
	}
	parts := slices.DeleteFunc(strings.Split(e.Key, "."), func(part string) bool {
		_, err := strconv.Atoi(part)
		return err == nil
	})
	if len(parts) == 0 {
		return e.Err.Error()
	}
	return parts[len(parts)-1] + ": " + e.Err.Error()
}

func (e *KeyError) Unwrap() error { return e.Err }

// Decode sets the fields of a struct from the keys that their json tags name, and leaves the others as they are.
// A key that names no field, or a value that does not suit its field, is a *KeyError.
func Decode[T any](t Table, into *T) error {
	if t == nil {
		t = Table{}
	}
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return decode(data, reflect.ValueOf(into).Elem())
}

// Encode is the reverse of Decode. It leaves out nil values, which TOML cannot hold.
func Encode[T any](v T) (Table, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var table Table
	if err := json.Unmarshal(data, &table); err != nil {
		return nil, err
	}
	maps.DeleteFunc(table, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return table, nil
}

// decode descends by itself where encoding/json would, to match keys exactly and to know the path of a mistake.
func decode(data json.RawMessage, into reflect.Value) error {
	if string(data) == "null" {
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case json.Unmarshaler:
		return target.UnmarshalJSON(data)
	case encoding.TextUnmarshaler:
		var text string
		if json.Unmarshal(data, &text) != nil {
			return mismatch("a string", data)
		}
		return target.UnmarshalText([]byte(text))
	}
	switch into.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(into.Type().Elem())
		if !into.IsNil() {
			fresh.Elem().Set(into.Elem())
		}
		into.Set(fresh)
		return decode(data, fresh.Elem())
	case reflect.Struct, reflect.Map:
		return decodeTable(data, into)
	case reflect.Slice:
		return decodeList(data, into)
	}
	if json.Unmarshal(data, into.Addr().Interface()) != nil {
		return mismatch(describe(into), data)
	}
	return nil
}

func decodeTable(data json.RawMessage, into reflect.Value) error {
	var table Table
	if json.Unmarshal(data, &table) != nil {
		return mismatch("a table", data)
	}
	keys := slices.Sorted(maps.Keys(table))
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
		for _, key := range keys {
			value := reflect.New(into.Type().Elem()).Elem()
			if err := decode(table[key], value); err != nil {
				return under(key, err)
			}
			into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
		}
		return nil
	}
	fields := fieldsByKey(into.Type())
	for _, key := range keys {
		index, ok := fields[key]
		if !ok {
			return &KeyError{Key: key, Err: Unknown("key", key, slices.Collect(maps.Keys(fields))), unknown: true}
		}
		if err := decode(table[key], into.FieldByIndex(index)); err != nil {
			return under(key, err)
		}
	}
	return nil
}

func decodeList(data json.RawMessage, into reflect.Value) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		if into.Type().Elem().Kind() == reflect.Struct {
			return mismatch("a list of tables, each under a [[header]] in double brackets", data)
		}
		return mismatch("a list in [brackets]", data)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, into.Index(i)); err != nil {
			return under(strconv.Itoa(i), err)
		}
	}
	return nil
}

// fieldsByKey finds a struct's fields, those of embedded structs among them.
func fieldsByKey(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if key := keyOf(field); key != "" {
			fields[key] = field.Index
		}
	}
	return fields
}

// keyOf is the key that sets a field, or empty if none does.
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	switch {
	case key == "-" || !field.IsExported():
		return ""
	case key == "" && !field.Anonymous:
		return field.Name
	}
	return key
}

// under places a mistake inside key.
func under(key string, err error) error {
	if inner, ok := errors.AsType[*KeyError](err); ok {
		return &KeyError{Key: key + "." + inner.Key, Err: inner.Err, unknown: inner.unknown}
	}
	return &KeyError{Key: key, Err: err}
}

func describe(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.String:
		return "a string in quotes"
	case v.Kind() == reflect.Bool:
		return "true or false"
	case v.CanInt():
		return "a whole number"
	case v.CanUint():
		return "a whole number, 0 or more"
	case v.CanFloat():
		return "a number"
	}
	return "a " + v.Kind().String()
}

func mismatch(want string, found []byte) error {
	switch {
	case bytes.HasPrefix(found, []byte("{")):
		return fmt.Errorf("must be %s, not a table", want)
	case bytes.HasPrefix(found, []byte("[")):
		return fmt.Errorf("must be %s, not a list", want)
	}
	return fmt.Errorf("must be %s, not %.60s", want, found)
}
