package netem

import "slices"

// Parts gives each live node the number of its connected part, and every other node -1. Two nodes
// are connected if a chain of links that work both ways joins them through live nodes. Parts are
// numbered from 0 in the order of their first nodes.
func (m *Model) Parts(live []bool) []int {
	if m.faults == nil {
		m = m.With([]Fault{{}}) // one class for all
	}
	parts := slices.Repeat([]int{-1}, m.network.Nodes)
	unreached := make([][]int, len(m.classes))
	for node, c := range m.classOf {
		if live[node] {
			unreached[c] = append(unreached[c], node)
		}
	}
	open := make([]int32, len(m.classes)) // the classes that may still have unreached nodes
	for c := range open {
		open[c] = int32(c)
	}
	// Once a node that no Pairs name has been searched from, others of its class can reach nothing new.
	spent := make([]bool, len(m.classes))

	count := 0
	var stack []int
	for first := range parts {
		if !live[first] || parts[first] >= 0 {
			continue
		}
		parts[first] = count
		for stack = append(stack, first); len(stack) > 0; {
			node := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			own := m.classOf[node]
			if spent[own] {
				continue
			}
			spent[own] = !m.paired[node]
			open = slices.DeleteFunc(open, func(c int32) bool {
				if m.classesJoined(own, c) {
					unreached[c] = slices.DeleteFunc(unreached[c], func(other int) bool {
						if parts[other] < 0 && m.pairJoined(node, other) {
							parts[other] = count
							stack = append(stack, other)
						}
						return parts[other] >= 0
					})
				}
				return len(unreached[c]) == 0
			})
		}
		count++
	}
	return parts
}

func (m *Model) classesJoined(a, b int32) bool {
	there, back := Link{Profile: m.network.Everyone}, Link{}
	m.applyClasses(&there, a, b)
	m.applyClasses(&back, b, a)
	return !there.Dead() && !back.Dead()
}

func (m *Model) pairJoined(a, b int) bool {
	var there, back Link
	m.applyPairs(&there, a, b)
	m.applyPairs(&back, b, a)
	return !there.Dead() && !back.Dead()
}
