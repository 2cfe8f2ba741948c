package pastry

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

const (
	relaysPerTry = 2
	maxDetours   = 2 * maxLeafSet
	parcelTries  = 4
	parcelWait   = time.Second
	maxUnacked   = 4096
	bridgeFor    = 20 * time.Second
	recentSeen   = 64
)

// relaying gets messages to nodes that cannot be reached directly.
type relaying struct {
	detours     map[control.Addr]control.Addr // for a leaf that answers only through a relay, that relay
	bridge      control.Addr                  // the relay that worked last, for this node or for a leaf
	bridged     bool                          // it worked for this node
	bridgeUntil time.Duration
	seen        []deed // the latest
}

// A draft makes a message once its header is known, so that it can be sent by several ways.
type draft func(Header) Message

// relay passes on another's message. It takes one only from its author, so that nothing can loop.
func (n *node) relay(from control.Addr, m Message) {
	if h := m.Head(); from == h.From.Addr {
		n.env.Send(h.To, m)
	}
}

// sendVia sends m to a node through a relay, or straight if via is zero or that node.
func (n *node) sendVia(via, to control.Addr, m Message) {
	if via == 0 || via == to {
		n.env.Send(to, m)
		return
	}
	m.Head().To = to
	n.env.Send(via, m)
}

// send sends m by the way that is known to work.
func (n *node) send(to control.Addr, m Message) { n.sendVia(n.detours[to], to, m) }

// reply sends m back the way that the message with header h came.
func (n *node) reply(from control.Addr, h *Header, m Message) {
	if h.Certificate != nil {
		m.Head().Certificate = n.certificate
	}
	n.sendVia(from, h.From.Addr, m)
}

// sendEveryWay sends a message straight, through each of the hinted relays, and through some leaves.
func (n *node) sendEveryWay(to control.Addr, cause machine.Class, leaves int, write draft, hints ...control.Addr) {
	ways := append(make([]control.Addr, 0, 8), to)
	add := func(via control.Addr) bool {
		fresh := via != 0 && via != n.self.Addr && !slices.Contains(ways, via)
		if fresh {
			ways = append(ways, via)
		}
		return fresh
	}
	add(n.detours[to])
	for _, via := range hints {
		add(via)
	}
	for draws := 4 * leaves; draws > 0 && leaves > 0 && len(n.leaves.all) > 0; draws-- {
		via := n.leaves.all[n.env.Rand().IntN(len(n.leaves.all))].Addr
		if n.detours[via] == 0 && !n.suspected(via) && add(via) {
			leaves--
		}
	}
	for _, via := range ways {
		n.sendVia(via, to, write(n.header(cause)))
	}
}

// noteWay records by which way an answer came. A relay counts only while the direct way is in doubt.
func (n *node) noteWay(from, peer control.Addr, inDoubt bool) {
	switch {
	case from == peer:
		delete(n.detours, peer)
	case inDoubt:
		if n.detours == nil || len(n.detours) >= maxDetours {
			n.detours = map[control.Addr]control.Addr{}
		}
		n.detours[peer] = from
		n.bridge, n.bridged, n.bridgeUntil = from, true, n.env.Now()+bridgeFor
	}
}

// anyBridge returns a relay that has worked lately or is still needed, or zero.
func (n *node) anyBridge() control.Addr {
	if n.env.Now() > n.bridgeUntil && len(n.detours) == 0 {
		return 0
	}
	return n.bridge
}

// adoptBridge learns of a relay from a Hello, so that one node that joins the two sides of a cut is
// soon known to all who need it.
func (n *node) adoptBridge(from control.Addr, m *Hello) {
	if from == m.From.Addr {
		from = m.Bridge
	}
	if from != 0 && from != n.self.Addr && n.anyBridge() == 0 {
		n.bridge, n.bridged, n.bridgeUntil = from, false, n.env.Now()+bridgeFor
	}
}

// post sends a message again and again, by more and more ways, until it is acknowledged. The hint is a
// node that can probably reach the receiver, or zero.
func (n *node) post(to, hint control.Addr, cause machine.Class, write func(h Header, seq uint64) Message) {
	seq := n.expectAck(to)
	n.send(to, write(n.header(cause), seq))
	tries, wait := 1, parcelWait*time.Duration(1+n.patience/2)+n.grace()
	var again func()
	again = func() {
		if _, waiting := n.unacked[seq]; !waiting || tries >= parcelTries+n.patience {
			delete(n.unacked, seq)
			return
		}
		tries++
		n.sendEveryWay(to, cause, relaysPerTry, func(h Header) Message { return write(h, seq) }, hint, n.anyBridge())
		n.env.After(wait, again)
	}
	if len(n.unacked) > maxUnacked {
		delete(n.unacked, seq)
		return
	}
	n.env.After(wait, again)
}

// deed names something that must not be done twice. It holds all that an answer depends on, so that a
// liar cannot forestall a true request with an altered one.
type deed struct {
	key     ID
	number  uint64
	asker   control.Addr
	attempt uint8
	proven  bool
}

// repeated reports whether this was called lately for the same deed.
func (n *node) repeated(d deed) bool {
	if slices.Contains(n.seen, d) {
		return true
	}
	if len(n.seen) == recentSeen {
		n.seen = slices.Delete(n.seen, 0, 1)
	}
	n.seen = append(n.seen, d)
	return false
}
