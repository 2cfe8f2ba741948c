package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/topologies"
)

// Bounds on a scene, which keep a page small and quick whatever the run. Counts and charts are
// always of everything.
const (
	mostNodes   = 1500 // drawn, besides those on routes and at the ends of cut links
	mostRoutes  = 300
	mostMoments = 600
)

// scene is all that the page's script draws. It numbers nodes by their place in Nodes.
type scene struct {
	Live    bool        `json:"live"`
	End     float64     `json:"end"`
	Space   string      `json:"space"`  // ring, xor, or empty without an overlay
	Ground  string      `json:"ground"` // world, plane, or sites for places without a position
	Total   int         `json:"total"`  // nodes in the lab, drawn or not
	Nodes   []sceneNode `json:"nodes"`
	Steps   []sceneStep `json:"steps"`
	Moments []moment    `json:"moments"`
	Faults  []fault     `json:"faults"`
	Routes  []route     `json:"routes"`
	Work    []work      `json:"work"`
	Journal *journal    `json:"journal"`

	drawn []int // the run's number for each of Nodes
	place map[int]int
}

type sceneNode struct {
	Name     string    `json:"name"`
	Site     string    `json:"site"`
	ID       string    `json:"id,omitempty"` // its leading digits
	Position []float64 `json:"position,omitempty"`
}

type sceneStep struct {
	Label string  `json:"label"`
	Text  string  `json:"text"`
	Class string  `json:"class"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
}

// route is one operation's way through the overlay.
type route struct {
	Step   int    `json:"step"`
	Text   string `json:"text"`
	Key    string `json:"key"`
	Path   []int  `json:"path"`
	Answer int    `json:"answer"`         // -1 for none
	Owns   string `json:"owns,omitempty"` // the key as written, if the step looks up only that
}

// work is a batch on the timeline.
type work struct {
	Step      int       `json:"step"`
	Name      string    `json:"name"`
	Stretches []stretch `json:"stretches"`
}

func (r *run) scene() (s *scene, err error) {
	s = &scene{Live: r.Live, End: r.End, Space: r.Space, Ground: r.ground(), Total: len(r.Nodes), place: map[int]int{}}
	everyone := make([]int, len(r.Nodes))
	for i := range everyone {
		everyone[i] = i
	}
	for _, node := range spaced(everyone, mostNodes) {
		s.show(node)
	}
	s.Routes, s.Faults = r.routes(s), r.faults(s)
	s.Moments = r.moments(s.drawn)
	for _, node := range s.drawn {
		n := r.Nodes[node]
		shown := sceneNode{Name: n.Name, Site: n.Site, ID: leading(n.ID)}
		if len(n.Position) == 2 {
			shown.Position = []float64{milli(n.Position[0]), milli(n.Position[1])}
		}
		s.Nodes = append(s.Nodes, shown)
	}
	for _, st := range r.Script {
		if st.Begun {
			s.Steps = append(s.Steps, sceneStep{st.Label(), st.Do + " " + st.Args, st.Class(), st.Start, st.End})
		}
	}
	for _, b := range r.batches {
		s.Work = append(s.Work, work{b.step, b.name(), b.stretches(r.detail())})
	}
	s.Journal, err = r.journal()
	return s, err
}

// show has a node drawn, and gives its number in the scene.
func (s *scene) show(node int) int {
	if _, ok := s.place[node]; !ok {
		s.place[node], s.drawn = len(s.drawn), append(s.drawn, node)
	}
	return s.place[node]
}

func leading(id string) string { return id[:min(len(id), 8)] }

func (r *run) ground() string {
	switch {
	case slices.ContainsFunc(r.Nodes, func(n record.Node) bool { return len(n.Position) != 2 }):
		return "sites"
	case r.Model == topologies.Plane:
		return "plane"
	}
	return "world"
}

// routes are the operations that a reader can choose to follow.
func (r *run) routes(s *scene) (routes []route) {
	batches := slices.DeleteFunc(slices.Clone(r.batches), func(b *batch) bool { return b.longest.Path == nil && b.misses == nil })
	for _, b := range batches {
		var offered []route
		offer := func(why, owns string, ops ...record.Op) {
			for _, op := range ops {
				if _, known := r.index[op.Source]; known && op.Key != "" && len(offered) < max(mostRoutes/len(batches), 2) {
					offered = append(offered, r.route(s, op, why, owns))
				}
			}
		}
		if b.step >= 0 && b.step < len(r.Script) && r.Script[b.step].key != "" && b.load == "" {
			offer("", r.Script[b.step].key, b.owners...)
		} else {
			offer("", "", b.samples[:min(len(b.samples), 1)]...)
			offer("", "", b.misses...)
			offer("slowest: ", "", b.slowest)
			offer("longest: ", "", b.longest)
			offer("", "", b.samples[min(len(b.samples), 1):]...)
		}
		if routes = append(routes, offered...); len(routes) >= mostRoutes {
			break
		}
	}
	return routes
}

func (r *run) route(s *scene, op record.Op, why, owns string) route {
	shown := route{Step: op.Step, Key: leading(op.Key), Answer: -1, Owns: owns}
	path := op.Path
	if len(path) == 0 {
		path = []string{op.Source}
	}
	for _, name := range path[:min(len(path), longestRoute+1)] {
		if node, ok := r.index[name]; ok {
			shown.Path = append(shown.Path, s.show(node))
		}
	}
	shown.Text = fmt.Sprintf("%s%s from %s: %s", why, op.Do, op.Source, op.Outcome)
	if op.Answer != nil {
		if node, ok := r.index[*op.Answer]; ok {
			shown.Answer = s.show(node)
		}
		shown.Text += fmt.Sprintf(" at %s, %s, %.0f ms", *op.Answer, plural(len(path)-1, "hop"), tookMs(op))
	}
	return shown
}

// Groups describes the lab's nodes.
func (r *run) Groups() (lines []string) {
	for _, g := range r.topology.Groups {
		line := g.Name + ": " + strconv.Itoa(g.Size()) + " × " + g.Run + g.Image + g.Build + g.Go + g.Compose
		if len(g.Options) > 0 {
			line += " (" + keyValues(g.Options) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// Software lists the versions that the run recorded.
func (r *run) Software() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Versions)) {
		lines = append(lines, name+" "+r.Versions[name])
	}
	return lines
}
