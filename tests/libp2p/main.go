// Command libp2p puts go-libp2p-kad-dht into a lab, as the peer against which Proofbox's Kademlia
// is measured. It speaks the protocol of docs/control.md and imports nothing from Proofbox.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/netip"
	"sync"
	"time"
)

type request struct {
	Do       string  `json:"do"`
	Op       uint64  `json:"op"`
	Key      string  `json:"key"`
	Strategy string  `json:"strategy"`
	Options  options `json:"options"`
	Start    struct {
		Self struct {
			Addr netip.Addr `json:"addr"`
		} `json:"self"`
		Contacts []netip.Addr `json:"contacts"`
		Options  options      `json:"options"`
	} `json:"start"`
}

type options struct {
	// RefreshAfter is how many seconds after its start a node first refreshes its table. libp2p
	// keeps its samples for two hours, so those taken while the lab still grows would spoil its estimate.
	RefreshAfter int `json:"refresh_after_s"`
	// Disconnect, in a configure step, closes all connections.
	Disconnect bool `json:"disconnect"`
}

type event struct {
	Is        string        `json:"is"`
	Op        uint64        `json:"op,omitempty"`
	Error     string        `json:"error,omitempty"`
	Key       string        `json:"key,omitempty"`
	Took      time.Duration `json:"took_ns,omitempty"`
	RPCs      int           `json:"rpcs,omitempty"`
	Providers []netip.Addr  `json:"providers,omitempty"`
	View      *view         `json:"view,omitempty"`
}

// view leaves out closest and want, so the lab does not judge the routing table.
type view struct {
	Size int32 `json:"size"`
}

// lab is the control connection.
type lab struct {
	sync.Mutex
	events *json.Encoder
}

func (l *lab) emit(e event) {
	l.Lock()
	defer l.Unlock()
	if err := l.events.Encode(e); err != nil {
		log.Print(err)
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:7070")
	if err != nil {
		log.Fatal(err)
	}
	conn, err := listener.Accept()
	if err != nil {
		log.Fatal(err)
	}
	n := &node{lab: &lab{events: json.NewEncoder(conn)}}
	for requests := json.NewDecoder(conn); ; {
		var r request
		if err := requests.Decode(&r); err != nil {
			log.Fatal(err)
		}
		n.handle(r)
	}
}

func (n *node) handle(r request) {
	var err error
	switch {
	case r.Do == "start":
		if err := n.start(r); err != nil {
			log.Fatal(err)
		}
	case n.dht == nil:
		err = fmt.Errorf("asked to %s before the start", r.Do)
	case r.Do == "view":
		n.tellView()
	case r.Do == "provide":
		go n.provide(r)
		return
	case r.Do == "find":
		go n.find(r)
		return
	case r.Do == "configure":
		if r.Options.Disconnect {
			n.disconnect()
		}
	default:
		err = fmt.Errorf("this node cannot %s", r.Do)
	}
	n.done(event{Op: r.Op}, err)
}

func (n *node) done(e event, err error) {
	if e.Is = "done"; err != nil {
		e.Error = err.Error()
	}
	if e.Op != 0 {
		n.lab.emit(e)
	}
}
