package topologies

import _ "embed" // for the demo

// Demo is the text of demo.toml, which the command carries with it.
//
//go:embed demo.toml
var Demo []byte
