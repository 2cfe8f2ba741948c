package node

import (
	"io"
	"strings"
	"testing"

	"github.com/proofbox/proofbox/node/machine"
)

// The container suites run nodes that start; these never do.
func TestRequestsThatCannotStartANode(t *testing.T) {
	for requests, want := range map[string]string{
		`{"do":"lookup","op":7}`:                          `{"is":"done","op":7,"error":"not started"}`,
		`{"do":"start"}`:                                  "the start request is empty",
		`{"do":"start","start":{"overlay":"chord"}}`:      `no overlay named "chord"`,
		`{"do":"start","start":{"overlay":"the only"}}`:   "lacks a secret",
		`{"do":"start","start":{"self":{"addr":"here"}}}`: "not an IPv4 address",
	} {
		var said strings.Builder
		err := serve(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(requests), &said}, []*machine.Overlay{{Name: "the only"}})
		if got := said.String() + err.Error(); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", requests, got, want)
		}
	}
}
