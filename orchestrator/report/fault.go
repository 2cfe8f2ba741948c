package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/orchestrator/record"
)

// The most links drawn of one fault, and of all.
const linksOfFault, mostLinks = 14, 500

// fault is something done to the network, from its step until its heal.
type fault struct {
	Text   string   `json:"text"`
	Cut    bool     `json:"cut"`
	OneWay bool     `json:"oneWay"`
	From   instant  `json:"from"`
	Until  *instant `json:"until"` // nil if it was never healed
	Links  [][2]int `json:"links"` // all its links, or a sample
	Sample bool     `json:"sample"`
}

// instant is a place on the timeline. Time alone does not give one, since steps can take none.
type instant struct {
	At   float64 `json:"at"`
	Step int     `json:"step"`
}

// faults lists the run's network faults. Their links are given only if there is a scene to draw them in.
func (r *run) faults(s *scene) (faults []fault) {
	links := 0
	for _, e := range r.events {
		for i := range faults {
			if slices.Contains(e.Healed, faults[i].From.Step) {
				faults[i].Until = &instant{e.At, e.Step}
			}
		}
		if e.Is != record.EventFault {
			continue
		}
		f := fault{Text: r.describeFault(e), Cut: e.Fault == nil || e.Fault.Cut, From: instant{e.At, e.Step}}
		if e.Fault != nil && s != nil && links < mostLinks {
			sample, all := sampleLinks(e.Fault)
			f.OneWay, f.Sample, links = e.Fault.OneWay, len(sample) < all, links+len(sample)
			for _, link := range sample {
				f.Links = append(f.Links, [2]int{s.show(link[0]), s.show(link[1])})
			}
		}
		faults = append(faults, f)
	}
	return faults
}

// sampleLinks picks some of a fault's links, and counts them all.
func sampleLinks(f *netem.Fault) (sample [][2]int, all int) {
	sample, all = slices.Clone(spaced(f.Pairs, linksOfFault)), len(f.Pairs)
	between := func(from, to []int) {
		count := len(from) * len(to)
		all += count
		for i := range min(count, linksOfFault) {
			link := [2]int{from[i%len(from)], to[i/len(from)]}
			if count > linksOfFault {
				link = [2]int{from[i*len(from)/linksOfFault], to[i*5%linksOfFault*len(to)/linksOfFault]}
			}
			sample = append(sample, link)
		}
	}
	between(f.From, f.To)
	for i, side := range f.Sides {
		between(side, slices.Concat(f.Sides[i+1:]...))
	}
	return spaced(sample, linksOfFault), all
}

func (r *run) describeFault(e record.Event) string {
	f, text := e.Fault, e.Text
	if f == nil {
		return text + " of " + r.names(e.Nodes)
	}
	if f.OneWay {
		text = "one-way " + text
	}
	switch {
	case len(f.Sides) > 0:
		var sizes []string
		for _, side := range f.Sides {
			sizes = append(sizes, strconv.Itoa(len(side)))
		}
		return clip(fmt.Sprintf("%s of %s nodes", text, strings.Join(sizes, " | ")), 80)
	case len(f.Pairs) > 0:
		return text + " of " + plural(len(f.Pairs), "pair")
	}
	return fmt.Sprintf("%s from %s to %s", text, r.names(f.From), r.names(f.To))
}

// names names a few nodes, or counts many.
func (r *run) names(nodes []int) string {
	if len(nodes) == 0 || len(nodes) > 3 {
		return plural(len(nodes), "node")
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = r.Nodes[node].Name
	}
	return strings.Join(names, ", ")
}
