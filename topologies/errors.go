package topologies

import (
	"fmt"
	"strings"

	"github.com/proofbox/proofbox/topologies/internal/names"
)

// Error is a mistake in a user's input. It prints as "file:line: message".
type Error struct {
	Path string // empty if the input came from no file
	Line int    // 0 if the mistake has no line
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.Path == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// origin is where a key was set: on a line of the file, or by an override.
type origin struct {
	line     int
	override string
}

// Errorf returns an *Error on the line of the key at, a path such as "step.3.expect.1" or
// "network.file" with indexes from 0. If the file lacks that key, the line is that of the nearest key around it.
func (f *File) Errorf(at string, format string, args ...any) error {
	if f.written != nil {
		return f.written.file.Errorf(f.written.key(at), format, args...)
	}
	err := fmt.Errorf(format, args...)
	if section, rest, _ := strings.Cut(at, "."); f.origins == nil && rest != "" && section != "network" {
		return &Error{Path: f.Path, Err: fmt.Errorf("%s: %w", f.entryName(section, rest), err)}
	}
	for at != "" {
		if o, ok := f.origins[at]; ok && o.override != "" {
			return &Error{Path: f.Path, Err: fmt.Errorf("with %s: %w", o.override, err)}
		} else if ok {
			return &Error{Path: f.Path, Line: o.line, Err: err}
		}
		at = at[:max(strings.LastIndexByte(at, '.'), 0)]
	}
	return &Error{Path: f.Path, Err: err}
}

// entryName stands in for a line in a File built from Go values: "step 4" for "step" and "3.within".
func (f *File) entryName(section, rest string) string {
	var index int
	if _, err := fmt.Sscanf(rest, "%d", &index); err != nil {
		return section
	}
	if section == "group" && index >= 0 && index < len(f.Groups) && f.Groups[index].Name != "" {
		return "group " + f.Groups[index].Name
	}
	return fmt.Sprintf("%s %d", section, index+1)
}

// Unknown reports a name that is not among the known ones, and suggests the nearest.
func Unknown(kind, name string, known []string) error {
	return names.Unknown(kind, name, known)
}
