package pastry

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// gatherFor is how long changes to the leaf set gather before the applications hear of them.
const gatherFor = 100 * time.Millisecond

// hosting runs the applications on a node.
type hosting struct {
	apps    []*hosted
	telling bool
}

// hosted is one application on one node, and the Ring that it is given.
type hosted struct {
	Application
	n     *node
	index uint8
	app   *App
}

func (n *node) host(apps []App) {
	for i := range apps {
		h := &hosted{n: n, index: uint8(i), app: &apps[i]}
		n.apps = append(n.apps, h)
		h.Application = apps[i].New(h)
	}
}

func (n *node) appFor(verb control.Verb) Application {
	for _, h := range n.apps {
		if slices.Contains(h.app.Verbs, verb) {
			return h.Application
		}
	}
	return nil
}

func (n *node) tellApps() {
	if n.telling || len(n.apps) == 0 {
		return
	}
	n.telling = true
	n.env.After(gatherFor, func() {
		n.telling = false
		for _, h := range n.apps {
			h.LeafSetChanged()
		}
	})
}

// unpack returns a payload's message and its application, or nil if it has none.
func (n *node) unpack(p *Payload) (*hosted, machine.Message) {
	if p == nil || int(p.App) >= len(n.apps) {
		return nil, nil
	}
	h := n.apps[p.App]
	m, err := h.codec().Decode(p.Data)
	if err != nil {
		return nil, nil
	}
	return h, m
}

// offer shows a message to its application before its first hop from here, and reports whether it goes on.
func (n *node) offer(t *transit, next Peer) bool {
	if t.offered {
		return true
	}
	t.offered = true
	h, m := n.unpack(t.route.Payload)
	if h == nil {
		return false
	}
	if m = h.Forward(t.route.Key, t.route.Source, next, m); m != nil {
		t.route.Payload = h.pack(m)
	}
	return m != nil && t.route.Payload != nil
}

func (n *node) deliver(route *Route) {
	if h, m := n.unpack(route.Payload); h != nil {
		h.Deliver(route.Key, route.Source, m)
	}
}

func (n *node) onDirect(from control.Addr, m *Direct) {
	n.acknowledge(from, &m.Header, m.Seq)
	if !n.repeated(deed{number: m.Seq, asker: m.From.Addr}) {
		n.receive(m.From, &m.Payload)
	}
}

func (n *node) receive(from Peer, p *Payload) {
	if h, m := n.unpack(p); h != nil {
		h.Receive(from, m)
	}
}

func (h *hosted) codec() *machine.Overlay {
	return &machine.Overlay{Name: h.app.Name, Messages: h.app.Messages}
}

// pack encodes a message, or returns nil if it is too long. That may be a stranger's doing, but a type
// that the App did not list is the application's own mistake, and must not pass for packet loss.
func (h *hosted) pack(m machine.Message) *Payload {
	if !slices.ContainsFunc(h.app.Messages, func(known machine.Message) bool { return reflect.TypeOf(known) == reflect.TypeOf(m) }) {
		panic(fmt.Sprintf("%T is not among the Messages of %s", m, h.app.Name))
	}
	data, err := h.codec().Encode(m)
	if err != nil || len(data) > MaxPayload {
		return nil
	}
	return &Payload{App: h.index, Data: data}
}

func (h *hosted) Env() machine.Env { return h.n.env }
func (h *hosted) Self() Peer       { return h.n.self }
func (h *hosted) LeafSet() []Peer  { return h.n.leaves.members() }

func (h *hosted) Route(key ID, m machine.Message) { h.RouteToReplica(key, 1, 0, m) }

func (h *hosted) RouteToReplica(key ID, k, attempt int, m machine.Message) {
	n := h.n
	t := n.start(Route{
		Purpose: ToDeliver, Key: key, Source: n.self, Payload: h.pack(m),
		Replicas: uint8(min(max(1, k), n.maxReplicas())), Attempt: uint8(min(max(0, attempt), maxAttempts)),
	})
	n.after(0, func() { n.advance(t) })
}

func (h *hosted) Send(to Peer, m machine.Message) {
	n, payload := h.n, h.pack(m)
	if payload == nil {
		return
	}
	if to.Addr == n.self.Addr {
		n.after(0, func() { n.receive(n.self, payload) })
		return
	}
	n.post(to.Addr, 0, machine.Other, func(header Header, seq uint64) Message {
		return &Direct{Header: header, Seq: seq, Payload: *payload}
	})
}

func (h *hosted) Closest(key ID, k int) []Peer {
	peers := append(slices.Clone(h.n.leaves.peers()), h.n.self)
	slices.SortFunc(peers, func(a, b Peer) int { return byCloseness(key, a.ID, b.ID) })
	return peers[:min(max(0, k), len(peers))]
}

func (h *hosted) IsRoot(key ID) bool {
	n := h.n
	return n.phase == Ready && !n.checking && n.owns(key, 1, 0) && (len(n.leaves.all) == 0 || !n.stale())
}
