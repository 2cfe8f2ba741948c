package node

import (
	"encoding/json"
	"io"
	"log"
	"sync"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// backlog is the most datagrams that go ahead of a timer or a request, so that a flood cannot hold those up.
const backlog = 1024

// world is a machine.World made of one UDP socket and the wall clock.
type world struct {
	born   time.Time
	events *json.Encoder

	mu      sync.Mutex // held for every call on the host
	overlay *machine.Overlay
	host    *machine.Host
	socket  *socket
}

func newWorld(lab io.Writer) *world {
	return &world{born: time.Now(), events: json.NewEncoder(lab)}
}

func (w *world) start(overlay *machine.Overlay, start control.Start) error {
	notary, err := machine.NewNotary(start)
	if err != nil {
		return err
	}
	if w.socket, err = listen(start.Self.Addr); err != nil {
		return err
	}
	log.Printf("%s node %v at %v", overlay.Name, start.Self.ID, start.Self.Addr)
	w.overlay = overlay
	if w.host, err = machine.NewHost(w, notary, overlay, start); err == nil {
		go func() { log.Fatal(w.socket.watch(w.receiveAll)) }()
	}
	return err
}

func (w *world) receiveAll() {
	for more := true; more; {
		w.mu.Lock()
		more = w.receive()
		w.mu.Unlock()
	}
}

// receive passes on the waiting datagrams that decode, and reports whether it has left any.
func (w *world) receive() (more bool) {
	for range backlog {
		datagram, from, ok := w.socket.receive()
		if !ok {
			return false
		}
		if m, err := w.overlay.Decode(datagram); err == nil {
			w.host.Receive(from, m)
		}
	}
	return true
}

func (w *world) Now() time.Duration { return time.Since(w.born) }

// After lets waiting datagrams go first. A node that has waited for a core would otherwise time out on
// answers that it already holds, and add to the load with its retries.
func (w *world) After(d time.Duration, f func()) {
	time.AfterFunc(d, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.receive()
		f()
	})
}

func (w *world) Send(to control.Addr, m machine.Message) {
	datagram, err := w.overlay.Encode(m)
	if err != nil {
		log.Print(err)
		return
	}
	w.socket.send(to, datagram)
}

func (w *world) Multicast(ttl int, m machine.Message) {
	if w.socket.reach(ttl) == nil {
		w.Send(control.AddrOf(group), m)
	}
}

func (w *world) Emit(e control.Event) {
	if err := w.events.Encode(e); err != nil {
		log.Printf("telling the lab of a %s event: %v", e.Is, err)
	}
}

func (*world) Distance(control.Addr) (time.Duration, bool) { return 0, false }
