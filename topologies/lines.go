package topologies

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth bounds the nesting of keys, whose cost to decode grows with its square.
const maxDepth = 16

var errTooDeep = errors.New("keys are too long, or nested too deeply")

// locator finds the line of every key and list item, which the decoder does not keep.
type locator struct {
	breaks  []int          // the offset of each line's end
	entries map[string]int // how many [[tables]] of each name have been seen
	origins map[string]origin
	mistake *Error
}

// locate leaves mistakes of syntax to the decoder, and reports only values that no topology can hold.
func locate(text []byte) (map[string]origin, *Error) {
	l := locator{entries: map[string]int{}, origins: map[string]origin{}}
	for i, c := range text {
		if c == '\n' {
			l.breaks = append(l.breaks, i)
		}
	}
	var parser unstable.Parser
	parser.Reset(text)
	var table []string
	for l.mistake == nil && parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = l.header(node)
		case unstable.KeyValue:
			l.keyValue(table, node)
		}
	}
	// The decoder words other mistakes better, but has no bound on nesting.
	if err, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok && strings.Contains(err.Message, "nested") {
		return nil, &Error{Line: parser.Shape(parser.Range(err.Highlight)).Start.Line, Err: errTooDeep}
	}
	return l.origins, l.mistake
}

func (l *locator) header(node *unstable.Node) (path []string) {
	for keys := node.Key(); keys.Next() && l.mistake == nil; {
		line := l.line(keys.Node())
		path = l.enter(path, string(keys.Node().Data), line)
		name := strings.Join(path, ".")
		if node.Kind == unstable.ArrayTable && keys.IsLast() {
			l.entries[name]++
		}
		if n := l.entries[name]; n > 0 {
			path = l.enter(path, strconv.Itoa(n-1), line)
		}
	}
	return path
}

func (l *locator) keyValue(path []string, node *unstable.Node) {
	line := 0
	for keys := node.Key(); keys.Next() && l.mistake == nil; {
		line = l.line(keys.Node())
		path = l.enter(path, string(keys.Node().Data), line)
	}
	l.value(path, node.Value(), line)
}

func (l *locator) value(path []string, node *unstable.Node, line int) {
	if node.Kind == unstable.Float && bytes.ContainsRune(node.Data, 'n') {
		l.mistake = &Error{Line: line, Err: fmt.Errorf("%s is not a finite number", node.Data)}
	}
	for i, children := 0, node.Children(); children.Next() && l.mistake == nil; i++ {
		child := children.Node()
		if node.Kind == unstable.InlineTable {
			l.keyValue(path, child)
			continue
		}
		line = max(line, l.line(child))
		l.value(l.enter(path, strconv.Itoa(i), line), child, line)
	}
}

// enter extends a path, and notes the first line on which the result appears.
func (l *locator) enter(path []string, key string, line int) []string {
	path = append(slices.Clip(path), key)
	name := strings.Join(path, ".")
	if len(path) > maxDepth || len(name) > 1024 {
		l.mistake = &Error{Line: line, Err: errTooDeep}
	}
	if _, seen := l.origins[name]; !seen {
		l.origins[name] = origin{line: line}
	}
	return path
}

func (l *locator) line(node *unstable.Node) int {
	before, _ := slices.BinarySearch(l.breaks, int(node.Raw.Offset))
	return before + 1
}

var unquoted = regexp.MustCompile(`^\s*([\w.]+)\s*=\s*([\w.][\w./%:-]{0,60})\s*(#.*)?$`)

// quotingHint explains the commonest mistake of syntax, as in within = 30s.
func quotingHint(text []byte, line int) string {
	lines := bytes.Split(text, []byte("\n"))
	if line < 1 || line > len(lines) {
		return ""
	}
	parts := unquoted.FindSubmatch(lines[line-1])
	if parts == nil {
		return ""
	}
	if _, err := strconv.ParseFloat(string(parts[2]), 64); err == nil || string(parts[2]) == "true" || string(parts[2]) == "false" {
		return ""
	}
	return fmt.Sprintf("; text goes in quotes: %s = %q", parts[1], parts[2])
}
