package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

var errOutput = errors.New("cannot write the output")

// output is a standard stream whose failure, such as a closed pipe, ends the command.
type output struct {
	*os.File
	broke func(error)
}

var stdout, stderr = &output{File: os.Stdout}, &output{File: os.Stderr}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.File.Write(p)
	if err != nil {
		o.broke(fmt.Errorf("%w: %w", errOutput, err))
	}
	return n, err
}

// printJSON writes the command's one JSON document.
func printJSON[T any](document T) error {
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
