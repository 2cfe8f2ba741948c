// Command onehop is a whole DHT in one file, written from docs/control.md alone. Every node keeps
// a list of all the others by heartbeats, so every operation is one hop. Its distance is the ring.
package main

import (
	"cmp"
	"encoding/json"
	"log"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	port     = 4000
	beat     = 250 * time.Millisecond
	silence  = 10 * beat // after which a member counts as dead
	perSide  = 2         // of the leaf set that it reports
	replicas = 2
)

type member struct {
	ID    string     `json:"id"`
	Addr  netip.Addr `json:"addr"`
	heard time.Time
}

type request struct {
	Do    string `json:"do"`
	Op    uint64 `json:"op"`
	Key   string `json:"key"`
	Start struct {
		Self     member       `json:"self"`
		Contacts []netip.Addr `json:"contacts"`
	} `json:"start"`
}

type event struct {
	Is        string        `json:"is"`
	Op        uint64        `json:"op,omitempty"`
	Error     string        `json:"error,omitempty"`
	Key       string        `json:"key,omitempty"`
	Took      time.Duration `json:"took_ns,omitempty"`
	Answer    netip.Addr    `json:"answer,omitzero"`
	Path      []netip.Addr  `json:"path,omitempty"`
	RPCs      int           `json:"rpcs,omitempty"`
	Providers []netip.Addr  `json:"providers,omitempty"`
	View      *view         `json:"view,omitempty"`
}

type view struct {
	Closest []netip.Addr `json:"closest"`
	Want    int          `json:"want"`
	Size    int          `json:"size"`
}

// datagram is a heartbeat, one of the lab's operations passed on, or the reply to one.
type datagram struct {
	From  member
	Do    string
	Op    uint64
	Key   string
	Addrs []netip.Addr // a heartbeat's members, or a reply's providers
}

type operation struct {
	request
	began time.Time
	rpcs  int
}

type node struct {
	sync.Mutex
	lab      *json.Encoder
	socket   *net.UDPConn
	self     member
	members  []member // without self, in order up the ring from it
	rumoured []netip.Addr
	records  map[string][]netip.Addr
	open     map[uint64]*operation
	ready    bool
}

func must[T *net.UDPConn | *net.TCPListener | *net.TCPConn | []byte | uint64](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	n := &node{records: map[string][]netip.Addr{}, open: map[uint64]*operation{}}
	n.socket = must(net.ListenUDP("udp4", &net.UDPAddr{Port: port}))
	listener := must(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 7070}))
	conn := must(listener.AcceptTCP())
	n.lab = json.NewEncoder(conn)
	for requests := json.NewDecoder(conn); ; {
		var r request
		if err := requests.Decode(&r); err != nil {
			log.Fatal(err)
		}
		n.locked(func() { n.handle(r) })
	}
}

func (n *node) locked(f func()) {
	n.Lock()
	defer n.Unlock()
	f()
}

func (n *node) emit(e event) { _ = n.lab.Encode(e) }

func (n *node) send(to netip.Addr, d datagram) {
	d.From = n.self
	_, _ = n.socket.WriteToUDPAddrPort(must(json.Marshal(d)), netip.AddrPortFrom(to, port))
}

func (n *node) handle(r request) {
	switch r.Do {
	case "start":
		n.self = r.Start.Self
		n.emit(event{Is: "done", Op: r.Op})
		go n.listen()
		go func() {
			for beats := 0; ; beats++ {
				n.locked(func() { n.heartbeat(r.Start.Contacts, beats) })
				time.Sleep(beat)
			}
		}()
	case "view":
		n.tellView()
		n.emit(event{Is: "done", Op: r.Op})
	case "lookup", "provide", "find":
		n.open[r.Op] = &operation{request: r, began: time.Now()}
		n.try(n.open[r.Op])
	default:
		n.emit(event{Is: "done", Op: r.Op, Error: "onehop cannot " + r.Do})
	}
}

// position is an id's first 64 bits, which are enough to tell a few nodes apart.
func position(id string) uint64 { return must(strconv.ParseUint(id[:16], 16, 64)) }

// closest sorts members by the shorter way round to key.
func closest(key string, members []member) []member {
	distance := func(m member) uint64 { d := position(m.ID) - position(key); return min(d, -d) }
	return slices.SortedFunc(slices.Values(members), func(a, b member) int { return cmp.Compare(distance(a), distance(b)) })
}

func addrs(members []member) (as []netip.Addr) {
	for _, m := range members {
		as = append(as, m.Addr)
	}
	return as
}

func (n *node) tellView() {
	if !n.ready {
		return
	}
	n.emit(event{Is: "ready"})
	leaves := addrs(n.members)
	if len(leaves) > 2*perSide {
		leaves = slices.Delete(leaves, perSide, len(leaves)-perSide)
	}
	n.emit(event{Is: "view", View: &view{leaves, 2 * perSide, len(n.members) + 1}})
}

func (n *node) heartbeat(contacts []netip.Addr, beats int) {
	before := len(n.members)
	n.members = slices.DeleteFunc(n.members, func(m member) bool { return time.Since(m.heard) > silence })
	if len(n.members) != before {
		n.tellView()
	}
	everyone := slices.Concat(addrs(n.members), n.rumoured, contacts)
	slices.SortFunc(everyone, netip.Addr.Compare)
	for _, to := range slices.Compact(everyone) {
		n.send(to, datagram{Do: "beat", Addrs: addrs(n.members)})
	}
	n.rumoured = nil
	if !n.ready && beats >= 4 { // by now it has met everyone
		n.ready = true
		n.tellView()
	}
	for _, op := range n.open {
		n.try(op)
	}
}

// try sends an operation to the nodes that own its key. Each heartbeat repeats it until one replies.
func (n *node) try(op *operation) {
	owners := closest(op.Key, n.members)[:min(replicas, len(n.members))]
	if op.Do == "lookup" {
		owners = closest(op.Key, append(owners, n.self))[:1]
	}
	for _, owner := range owners {
		op.rpcs++
		n.send(owner.Addr, datagram{Do: op.Do, Op: op.Op, Key: op.Key})
	}
}

func (n *node) listen() {
	for buffer := make([]byte, 1<<16); ; {
		var d datagram
		if size, err := n.socket.Read(buffer); err == nil && json.Unmarshal(buffer[:size], &d) == nil {
			n.locked(func() { n.receive(d) })
		}
	}
}

func (n *node) receive(d datagram) {
	reply := datagram{Do: "reply", Op: d.Op}
	switch {
	case d.Do == "beat":
		n.meet(d)
	case d.Do == "reply":
		n.finish(d)
	case !n.ready: // it owns no keys yet
	case d.Do == "lookup":
		n.emit(event{Is: "reached", Op: d.Op})
		n.send(d.From.Addr, reply)
	case d.Do == "provide":
		if n.records[d.Key] == nil {
			n.emit(event{Is: "stored", Key: d.Key})
		}
		n.records[d.Key] = []netip.Addr{d.From.Addr}
		n.send(d.From.Addr, reply)
	case d.Do == "find" && n.records[d.Key] != nil:
		reply.Addrs = n.records[d.Key]
		n.send(d.From.Addr, reply)
	}
}

func (n *node) meet(d datagram) {
	if d.From.Addr == n.self.Addr {
		return
	}
	n.rumoured = append(n.rumoured, d.Addrs...)
	d.From.heard = time.Now()
	at, known := slices.BinarySearchFunc(n.members, d.From, func(a, b member) int {
		return cmp.Compare(position(a.ID)-position(n.self.ID), position(b.ID)-position(n.self.ID))
	})
	if known {
		n.members[at] = d.From
		return
	}
	n.members = slices.Insert(n.members, at, d.From)
	n.tellView()
}

func (n *node) finish(d datagram) {
	op := n.open[d.Op]
	if op == nil {
		return
	}
	delete(n.open, d.Op)
	done := event{Is: "done", Op: op.Op, Took: time.Since(op.began), Providers: d.Addrs}
	if op.Do == "lookup" {
		done.Answer, done.Path = d.From.Addr, slices.Compact([]netip.Addr{n.self.Addr, d.From.Addr})
	}
	n.emit(done)
	if op.Do == "provide" {
		n.emit(event{Is: "finished", Op: op.Op, Took: done.Took, RPCs: op.rpcs})
	}
}
