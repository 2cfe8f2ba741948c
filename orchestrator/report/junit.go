package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/proofbox/proofbox/orchestrator/internal/expect"
)

// Suite names a run folder in a JUnit document.
type Suite struct {
	Dir  string
	Name string // added to the topology's
}

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     seconds `xml:"time,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// seconds never has an exponent, which JUnit's schema forbids.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", s), nil }

// JUnit writes a test suite for each run, with a case for each step. Steps that were not played are
// skipped. A run that ended badly outside any step has one more case, with an error.
func JUnit(w io.Writer, suites ...Suite) error {
	var document struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	for _, named := range suites {
		r, err := openRun(named.Dir)
		if err != nil {
			return err
		}
		suite := r.junit(strings.TrimSpace(r.Name + " " + named.Name))
		for _, c := range suite.Cases {
			suite.count(c)
			document.count(c)
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests, n.Time = n.Tests+1, n.Time+c.Time
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func (r *run) junit(name string) junitSuite {
	suite := junitSuite{
		Name: name, Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
		Properties: []junitProperty{{"seed", fmt.Sprint(r.Seed)}, {"runtime", r.Runtime}, {"folder", r.Dir}},
	}
	told := r.OK || r.Finished && r.Error == "" // whether the steps say why the run ended as it did
	for _, s := range r.script() {
		c := junitCase{Name: s.Title(), Class: name, Time: seconds(s.End - s.Start)}
		for _, metric := range slices.Sorted(maps.Keys(s.Metrics)) {
			c.Out += metric + " = " + expect.Number(s.Metrics[metric]) + "\n"
		}
		if !s.Played {
			c.Skipped = &junitMessage{Message: "the run ended before it"}
		} else if !s.OK {
			why := s.reasons()
			if s.Number == len(r.Steps) && r.Error != "" {
				why, told = slices.Compact(append(why, r.Error)), true
			}
			c.Failure = &junitMessage{strings.SplitN(strings.Join(why, "; "), "\n", 2)[0], strings.Join(append(why, s.Notes...), "\n")}
		}
		suite.Cases = append(suite.Cases, c)
	}
	if !told {
		why := cmp.Or(r.Error, "the run did not finish")
		suite.Cases = append(suite.Cases, junitCase{Name: "lab", Class: name, Error: &junitMessage{strings.SplitN(why, "\n", 2)[0], why}})
	}
	return suite
}

// reasons says why a step failed.
func (s step) reasons() (why []string) {
	if s.Failure != "" {
		why = append(why, s.Failure)
	}
	for _, e := range s.Expect {
		if !e.OK {
			why = append(why, "expected "+e.Text+", but found "+e.Found)
		}
	}
	return why
}
