package measured

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

// readJSON reads {from: {to: delay}}, a list of rows, or a list of pairs as objects; any of them
// perhaps inside an object with other keys, such as the rows' labels.
func readJSON(text []byte, options Options) (*matrix, error) {
	p := jsonParser{cursor: cursor{text: text}, decoder: json.NewDecoder(bytes.NewReader(text))}
	p.decoder.UseNumber()
	document := element{line: 1}
	for p.decoder.More() { // more than once for JSON Lines
		value, err := p.value(0)
		if err != nil {
			return nil, err
		}
		document.children = append(document.children, value)
	}
	if len(document.children) == 1 {
		document = document.children[0]
	}
	grid, around := findGrid(document, element{})
	if grid.children == nil {
		return nil, errorf(0, `the JSON holds no delays; it should be like {"from": {"to": 12.5}}, a list of rows, or a list of pairs`)
	}
	own := optionsOf(around.child("unit", "units").text)
	if options.Unit == 0 {
		options.Unit = own.Unit
	}
	switch first := grid.children[0]; {
	case first.key != "":
		return nestedPairs(grid, options, own)
	case first.children[0].key != "":
		return readRows(records(grid), ',', options)
	}
	var rows []row
	if labels := around.child("sites", "labels", "names", "nodes", "regions", "cities", "columns"); len(labels.children) == len(grid.children) {
		rows = append(rows, rowOf(labels))
	}
	for _, list := range grid.children {
		rows = append(rows, rowOf(list))
	}
	return readRows(rows, ',', options)
}

// findGrid finds the largest element that is two levels deep throughout, and the element around it.
func findGrid(e, parent element) (grid, around element) {
	isRow := func(r element) bool {
		return r.children != nil && !slices.ContainsFunc(r.children, func(c element) bool { return c.children != nil })
	}
	if len(e.children) > 0 && len(e.children[0].children) > 0 && !slices.ContainsFunc(e.children, func(r element) bool { return !isRow(r) }) {
		return e, parent
	}
	for _, child := range e.children {
		if inner, outer := findGrid(child, e); len(inner.children) > len(grid.children) {
			grid, around = inner, outer
		}
	}
	return grid, around
}

func nestedPairs(grid element, stated, own Options) (*matrix, error) {
	numbers := notation{decimal: '.', unit: own.Unit}
	var list pairList
	for _, from := range grid.children {
		for _, to := range from.children {
			delay, err := numbers.delay(to.text, to.line)
			if err == nil {
				err = list.add(from.key, to.key, delay, to.line)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return list.matrix(stated, Options{Unit: numbers.unit})
}

// records lays a list of objects out as a table, under the keys of the first.
func records(list element) []row {
	const mostKeys = 64
	heading := row{line: list.line}
	for _, field := range list.children[0].children[:min(len(list.children[0].children), mostKeys)] {
		heading.cells = append(heading.cells, field.key)
	}
	rows := []row{heading}
	for _, record := range list.children {
		r := row{line: record.line}
		for _, key := range heading.cells {
			r.cells = append(r.cells, record.child(key).text)
		}
		if rows = append(rows, r); r.width() == 0 {
			break // it is refused, for lack of sites
		}
	}
	return rows
}

func rowOf(list element) row {
	r := row{line: list.line, cells: make([]string, max(len(list.children), 1))}
	for i, item := range list.children {
		r.cells[i] = item.text
	}
	return r
}

type jsonParser struct {
	cursor
	decoder *json.Decoder
}

func (p *jsonParser) token() (json.Token, int, error) {
	token, err := p.decoder.Token()
	line := p.lineAt(int(p.decoder.InputOffset()))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, 0, errorf(line, "the JSON ends too early")
	} else if err != nil {
		return nil, 0, errorf(line, "the JSON is not valid: %v", err)
	}
	return token, line, nil
}

func (p *jsonParser) value(depth int) (element, error) {
	token, line, err := p.token()
	if err == nil {
		err = p.admit(line, depth)
	}
	if err != nil {
		return element{}, err
	}
	switch token := token.(type) {
	case json.Number:
		return element{line: line, text: token.String()}, nil
	case string:
		return element{line: line, text: strings.TrimSpace(token)}, nil
	case bool:
		return element{line: line, text: "true or false"}, nil
	case json.Delim:
		children, err := p.children(token == '{', depth+1)
		return element{line: line, children: children}, err
	}
	return element{line: line, text: "null"}, nil
}

func (p *jsonParser) children(keyed bool, depth int) ([]element, error) {
	children := []element{}
	for p.decoder.More() {
		var key string
		if keyed {
			token, _, err := p.token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
		}
		child, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		child.key = strings.TrimSpace(key)
		children = append(children, child)
	}
	_, _, err := p.token()
	return children, err
}
