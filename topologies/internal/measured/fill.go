package measured

import (
	"container/heap"
	"fmt"
	"math"
	"slices"
	"strings"
)

// arc is a measured delay to or from a site.
type arc struct {
	site  int32
	delay float64
}

// fill gives every unmeasured pair a delay, and never changes a measured one. A pair takes the delay of its
// reverse; failing that, of the quickest way through one relay; failing that, through several.
// It returns the sites that are kept: the largest set that measurements join.
func (m *matrix) fill() ([]int, error) {
	mirrored := make([]int, len(m.sites))
	for from := range m.sites {
		for to, delay := range m.row(from) {
			if back := m.row(to)[from]; delay == 0 && back > 0 {
				m.row(from)[to] = back
				mirrored[from]++
			}
		}
	}
	out, in := m.arcs()
	kept, err := m.keepLargestPart(out)
	for _, from := range kept {
		m.filled += mirrored[from]
		measured := slices.Clone(m.row(from))
		var chains []float64
		for _, to := range kept {
			if measured[to] > 0 || to == from {
				continue
			}
			best := math.Inf(1)
			for _, last := range in[to] {
				if first := measured[last.site]; first > 0 && first+last.delay < best {
					best = first + last.delay
				}
			}
			if math.IsInf(best, 1) {
				if chains == nil {
					chains = shortestPaths(out, from)
				}
				best = chains[to]
			}
			m.row(from)[to] = best
			m.filled++
		}
	}
	return kept, err
}

// arcs lists the measured pairs by the site that they leave, and by the one that they reach.
func (m *matrix) arcs() (out, in [][]arc) {
	out, in = make([][]arc, len(m.sites)), make([][]arc, len(m.sites))
	for from := range m.sites {
		for to, delay := range m.row(from) {
			if delay > 0 && from != to {
				out[from] = append(out[from], arc{int32(to), delay})
				in[to] = append(in[to], arc{int32(from), delay})
			}
		}
	}
	return out, in
}

// keepLargestPart leaves out stray sites, such as hosts that never answered, with a warning.
// It refuses a file in which no part holds most of the sites.
func (m *matrix) keepLargestPart(out [][]arc) ([]int, error) {
	if len(m.sites) == 0 || len(m.sites) == 1 && m.delays[0] == 0 {
		return nil, errorf(0, "the file holds no delays")
	}
	var largest []int
	seen := make([]bool, len(m.sites))
	for start := range m.sites {
		if seen[start] {
			continue
		}
		part := []int{start}
		seen[start] = true
		for i := 0; i < len(part); i++ {
			for _, next := range out[part[i]] {
				if !seen[next.site] {
					seen[next.site] = true
					part = append(part, int(next.site))
				}
			}
		}
		if len(part) > len(largest) {
			largest = part
		}
	}
	slices.Sort(largest)
	var strays []string
	for i, site := range m.sites {
		if _, kept := slices.BinarySearch(largest, i); !kept {
			strays = append(strays, site.Name)
		}
	}
	if len(strays) >= len(largest) {
		return nil, errorf(0, "no measurements join %q to %q", m.sites[largest[0]].Name, strays[0])
	}
	if len(strays) > 0 {
		m.warnings = append(m.warnings, "left out, since no measurement joins them to the other sites: "+some(strays))
	}
	return largest, nil
}

// some lists the first few names.
func some(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// shortestPaths is Dijkstra's algorithm. A site out of reach gets +Inf.
func shortestPaths(out [][]arc, from int) []float64 {
	delays := slices.Repeat([]float64{math.Inf(1)}, len(out))
	delays[from] = 0
	for queue := (&frontier{{site: int32(from)}}); queue.Len() > 0; {
		reached := heap.Pop(queue).(arc)
		if reached.delay > delays[reached.site] {
			continue
		}
		for _, next := range out[reached.site] {
			if delay := reached.delay + next.delay; delay < delays[next.site] {
				delays[next.site] = delay
				heap.Push(queue, arc{next.site, delay})
			}
		}
	}
	return delays
}

// frontier is a heap of sites by their delay from the start.
type frontier []arc

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].delay < f[j].delay }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(x any)        { *f = append(*f, x.(arc)) }
func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
