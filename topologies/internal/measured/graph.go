package measured

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proofbox/proofbox/topologies/internal/geo"
	"github.com/proofbox/proofbox/topologies/internal/names"
)

// shortestEdge is the delay of an edge between two nodes at the same coordinates, in microseconds.
const shortestEdge = 50

// readGraph gives each pair of nodes the delay of the shortest path between them. An edge's delay is its
// latency, which is one way unless stated otherwise; else that of fibre between its ends' coordinates;
// else the median of the other edges'.
func readGraph(graph element, options Options) (*matrix, error) {
	sites, index, err := graphSites(graph)
	if err != nil {
		return nil, err
	}
	m, err := newMatrix(sites)
	if err != nil {
		return nil, err
	}
	edges := edgeReader{matrix: m, index: index, options: options, directed: graph.child("directed").text == "1"}
	for _, e := range graph.children {
		if strings.EqualFold(e.key, "edge") {
			if err := edges.read(e); err != nil {
				return nil, err
			}
		}
	}
	if err := edges.estimateUnknown(); err != nil {
		return nil, err
	}
	if edges.lossy {
		m.warnings = append(m.warnings, "the edges' loss and jitter are not used; set them under [network]")
	}
	out, _ := m.arcs()
	for from := range sites {
		for to, delay := range shortestPaths(out, from) {
			if to != from && !math.IsInf(delay, 1) {
				m.row(from)[to] = delay
			}
		}
	}
	if edges.bare {
		return m, m.question(options.Unit != 0)
	}
	return m, nil
}

// graphSites returns a graph's nodes, and their indexes by id. A label that several share gets the id added.
func graphSites(graph element) ([]Site, map[string]int, error) {
	var sites []Site
	index, uses := map[string]int{}, map[string]int{}
	for _, node := range graph.children {
		if !strings.EqualFold(node.key, "node") {
			continue
		}
		id := node.child("id").text
		if _, twice := index[id]; twice || id == "" {
			return nil, nil, errorf(node.line, "each node needs an id of its own, and this one has %.40q", id)
		}
		if len(sites) == MaxSites {
			return nil, nil, tooManySites(node.line)
		}
		site := Site{Name: cmp.Or(node.child("label", "name").text, id)}
		if lat, lon := node.child("latitude", "lat"), node.child("longitude", "lon", "lng", "long"); !isGap(lat.text) && !isGap(lon.text) {
			site.Point, site.Located = geo.Point{Lat: degrees(lat.text), Lon: degrees(lon.text)}, true
			if onEarth := math.Abs(site.Lat) <= 90 && math.Abs(site.Lon) <= 360; !onEarth {
				return nil, nil, errorf(lat.line, "latitude %.40s and longitude %.40s are no place on Earth", lat.text, lon.text)
			}
		}
		index[id] = len(sites)
		uses[names.Fold(site.Name)]++
		sites = append(sites, site)
	}
	if len(sites) == 0 {
		return nil, nil, errorf(0, "the file holds no graph with nodes")
	}
	for id, i := range index {
		if uses[names.Fold(sites[i].Name)] > 1 {
			sites[i].Name += " " + id
		}
	}
	return sites, index, nil
}

func degrees(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// edgeReader puts a graph's edges into a matrix.
type edgeReader struct {
	*matrix
	index    map[string]int
	options  Options
	directed bool

	known   []float64
	unknown [][2]int
	bare    bool // some latency had no unit
	lossy   bool
}

func (r *edgeReader) read(edge element) error {
	var ends [2]int
	for i, key := range []string{"source", "target"} {
		id, ok := edge.child(key), false
		if ends[i], ok = r.index[id.text]; !ok {
			return errorf(cmp.Or(id.line, edge.line), "%v", names.Unknown("node", id.text, slices.Collect(maps.Keys(r.index))))
		}
	}
	for _, key := range []string{"packet_loss", "packetloss", "jitter"} {
		r.lossy = r.lossy || strings.ContainsAny(edge.child(key).text, "123456789")
	}
	latency := edge.child("latency", "delay", "latency_ms", "delay_ms", "rtt", "rtt_ms")
	numbers := notation{decimal: '.', unit: optionsOf(latency.key).Unit}
	value, err := numbers.delay(latency.text, latency.line)
	if err != nil {
		return err
	}
	values := "one-way"
	if slices.Contains(words(latency.key), "rtt") {
		values = "rtt"
	}
	switch from, to := r.sites[ends[0]], r.sites[ends[1]]; {
	case value > 0:
		r.bare = r.bare || numbers.unit == 0
		r.join(ends, value*factor(cmp.Or(numbers.unit, r.options.Unit), cmp.Or(r.options.Values, values)))
	case ends[0] == ends[1]:
	case from.Located && to.Located:
		r.join(ends, max(float64(from.Fibre(to.Point)/time.Microsecond), shortestEdge))
	case isNumber(latency.text): // a latency of 0
		r.join(ends, shortestEdge)
	default:
		r.unknown = append(r.unknown, ends)
	}
	return nil
}

// join keeps the quickest of parallel edges.
func (r *edgeReader) join(ends [2]int, delay float64) {
	if ends[0] != ends[1] {
		r.known = append(r.known, delay)
	}
	for i := range 2 {
		if cell := &r.row(ends[i])[ends[1-i]]; (i == 0 || !r.directed) && (*cell == 0 || delay < *cell) {
			*cell = delay
		}
	}
}

func (r *edgeReader) estimateUnknown() error {
	if len(r.unknown) == 0 {
		return nil
	}
	if len(r.known) == 0 {
		return errorf(0, "no edge has a latency, or ends with a latitude and a longitude")
	}
	typical := median(r.known)
	for _, ends := range r.unknown {
		if r.row(ends[0])[ends[1]] == 0 {
			r.join(ends, typical)
			r.filled++
		}
	}
	r.warnings = append(r.warnings, fmt.Sprintf("edges with no latency and no coordinates (%d) take the median of the others, %v one way",
		len(r.unknown), duration(typical)))
	return nil
}
