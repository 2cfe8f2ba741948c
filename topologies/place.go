package topologies

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/proofbox/proofbox/topologies/internal/names"
)

// A model places nodes one after another.
type model interface {
	// check says whether there is such a site.
	check(site string) error
	// place puts the next node at a site, or where it sees fit if site is empty.
	place(site string) (Place, end)
	// connect gives the world its delays, once all nodes are placed.
	connect(w *World)
}

// Place puts nodes in the file's network. groupOf gives each node's group, as an index into Groups.
// A node's place depends only on the seed and on the nodes before it.
func (f *File) Place(seed uint64, groupOf []int) (*World, error) {
	if len(groupOf) > MaxNodes {
		return nil, f.Errorf("", "the lab would have %d nodes; the limit is %d", len(groupOf), MaxNodes)
	}
	w := &World{Places: make([]Place, len(groupOf)), ends: make([]end, len(groupOf))}
	m, err := f.model(seed)
	if err != nil {
		return nil, err
	}
	for i := range f.Groups {
		for _, site := range f.Groups[i].Sites {
			if err := m.check(site); err != nil {
				return nil, f.Errorf(at("group", i, "sites"), "%w", err)
			}
		}
	}
	members := make([][]int, len(f.Groups))
	neighbours := make([][]int, len(f.Groups))
	for node, i := range groupOf {
		g, nth := &f.Groups[i], len(members[i])
		members[i] = append(members[i], node)
		if g.Beside == "" {
			site := ""
			if len(g.Sites) > 0 {
				site = g.Sites[nth%len(g.Sites)]
			}
			w.Places[node], w.ends[node] = m.place(site)
			w.ends[node].spot = int32(node)
			continue
		}
		if nth == 0 {
			if neighbours[i], err = f.neighbours(i, members); err != nil {
				return nil, err
			}
		}
		other := neighbours[i][nth%len(neighbours[i])]
		w.Places[node], w.ends[node] = w.Places[other], w.ends[other]
	}
	m.connect(w)
	return w, nil
}

func (f *File) model(seed uint64) (model, error) {
	random := rand.New(rand.NewPCG(seed, hash("places")))
	switch f.Network.model() {
	case Uniform:
		return uniform{time.Duration(f.Network.RTT)}, nil
	case Plane:
		return plane{seed, random}, nil
	case Internet:
		return newCities(random), nil
	case FromFile:
		return f.readSites(random)
	}
	return nil, f.Errorf("network.model", "%w", Unknown("model", f.Network.Model, models))
}

// neighbours returns the nodes beside which a group's are placed in turn, given each group's members so far.
func (f *File) neighbours(i int, members [][]int) ([]int, error) {
	group, n, err := f.neighbour(i)
	switch {
	case err != nil:
		return nil, err
	case len(members[group]) < max(n, 1):
		return nil, f.Errorf(at("group", i, "beside"), "%q is not in the lab when this group starts", f.Groups[i].Beside)
	case n > 0:
		return members[group][n-1 : n], nil
	}
	return members[group], nil
}

// neighbour resolves a group's beside to an earlier group and the number of one of its nodes, or 0 for all.
func (f *File) neighbour(i int) (group, n int, err error) {
	where, name, known := at("group", i, "beside"), f.Groups[i].Beside, f.groupNames()
	if group = slices.Index(known, name); group < 0 {
		var stem string
		stem, n = splitNodeName(name)
		group = slices.Index(known, stem)
	}
	switch {
	case group < 0 || n > 0 && f.Groups[group].Count == nil:
		return 0, 0, f.Errorf(where, "%w", Unknown("node or group", name, known[:i]))
	case group >= i:
		return 0, 0, f.Errorf(where, "beside must name a node or group that comes earlier in the file, and %q does not", name)
	case max(n, 1) > f.Groups[group].Size():
		return 0, 0, f.Errorf(where, "there is no node at %q: group %q starts with %d", name, known[group], f.Groups[group].Size())
	}
	return group, n, nil
}

// uniform has one round trip for all. Its sites are only labels, for selectors.
type uniform struct{ rtt time.Duration }

func (uniform) check(string) error { return nil }

func (uniform) place(site string) (Place, end) { return Place{Site: site}, end{} }

func (u uniform) connect(w *World) { w.same = u.rtt / 2 }

// plane is the Pastry paper's square. A site is a point on it, which its name and the seed decide.
type plane struct {
	seed   uint64
	random *rand.Rand
}

const (
	planeSide = 1000
	planeUnit = int32(100 * time.Microsecond)
)

func (plane) check(string) error { return nil }

func (p plane) place(site string) (Place, end) {
	random := p.random
	if site != "" {
		random = rand.New(rand.NewPCG(p.seed, hash(names.Fold(site))))
	}
	e := end{x: random.Int32N(planeSide * planeUnit), y: random.Int32N(planeSide * planeUnit)}
	return Place{Site: site, X: float64(e.x) / float64(planeUnit), Y: float64(e.y) / float64(planeUnit)}, e
}

func (plane) connect(w *World) { w.plane = true }

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
