package plan

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/proofbox/proofbox/compose"
	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// service is a service of a Compose file, with the name of the group that has the file.
type service struct {
	compose.Service
	project string
}

// importServices reads the Compose file of the written file's group g, and gives each service a group.
func (p *Plan) importServices(g int) ([]topologies.Group, error) {
	written := &p.File.Groups[g]
	if p.Simulated {
		return nil, p.File.Errorf(groupKey(g, "compose"), "the services of a Compose file need containers: use --runtime docker")
	}
	services, err := compose.Import(p.File.Resolve(written.Compose), compose.Options{Env: written.Env, Ignore: written.Ignore})
	if mistake, ok := errors.AsType[*topologies.Error](err); ok && mistake.Line == 0 {
		return nil, p.File.Errorf(groupKey(g, "compose"), "%w", err)
	} else if err != nil {
		return nil, err
	}
	groups := make([]topologies.Group, len(services))
	for i, s := range services {
		program := s.Replicas[0].Program
		groups[i] = topologies.Group{Name: s.Name, Image: program.Image, Build: program.Build, Once: program.Once}
		if len(s.Replicas) > 1 {
			groups[i].Count = new(len(s.Replicas))
		}
		p.services[s.Name] = service{s, written.Name}
	}
	return groups, nil
}

// staticAddr is the address that a Compose file gives a node, or else the lab's own for it.
func (p *Plan) staticAddr(n *Node) netip.Addr {
	if s := p.services[n.Group]; n.Number <= len(s.Replicas) && s.Replicas[n.Number-1].Addr.IsValid() {
		return s.Replicas[n.Number-1].Addr
	}
	return n.Addr
}

// checkAddrs refuses a static address that another node has too.
func (p *Plan) checkAddrs() error {
	holders := map[netip.Addr]*Node{}
	for i := 0; len(p.services) > 0 && i < len(p.Nodes); i++ {
		n := &p.Nodes[i]
		if other := holders[n.Addr]; other != nil {
			return p.expanded.Errorf(groupKey(n.GroupIndex, "name"), "%s and %s would both have the address %v", other.Name, n.Name, n.Addr)
		}
		holders[n.Addr] = n
	}
	return nil
}

// serviceProgram is the program of a service's node. One that joins later is like the first, without its ports.
func (p *Plan) serviceProgram(n *Node, s service) *runtime.Program {
	program := s.Replicas[0].Program
	if n.Number <= len(s.Replicas) {
		program = s.Replicas[n.Number-1].Program
	} else {
		program.Ports, program.Aliases = nil, []string{s.Name}
	}
	if p.Groups[n.GroupIndex].Once {
		compose.RunOnce(&program)
	}
	program.After, program.AfterStart = p.firstNodes(s.After), p.firstNodes(s.AfterStart)
	return &program
}

// firstNodes are the nodes that some groups start with.
func (p *Plan) firstNodes(groups []string) (nodes []int) {
	for i := 0; len(groups) > 0 && i < len(p.Nodes); i++ {
		if n := &p.Nodes[i]; !n.Later && slices.Contains(groups, n.Group) {
			nodes = append(nodes, i)
		}
	}
	return nodes
}
