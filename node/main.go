// Package node runs an overlay in a container, on UDP and the wall clock.
//
// A program of your own joins a lab with its own overlays, applications or behaviours by calling Main:
//
//	func main() { node.Main(myOverlay) }
package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// Main waits for the lab, and runs whichever of the overlays its start request names. It never returns.
func Main(overlays ...*machine.Overlay) {
	log.SetFlags(0) // the engine notes the time of each line
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: control.Port})
	if err != nil {
		log.Fatal(err)
	}
	lab, err := listener.Accept()
	if err != nil {
		log.Fatal(err)
	}
	listener.Close()
	log.Fatal(serve(lab, overlays))
}

// serve carries out a lab's requests until it goes, or a request to start fails.
func serve(lab io.ReadWriter, overlays []*machine.Overlay) error {
	w := newWorld(lab)
	for requests := json.NewDecoder(lab); ; {
		var r control.Request
		if err := requests.Decode(&r); err != nil {
			return fmt.Errorf("reading the lab's requests: %w", err)
		}
		if err := w.handle(r, overlays); err != nil {
			return err
		}
	}
}

func (w *world) handle(r control.Request, overlays []*machine.Overlay) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	done := control.Event{Is: control.IsDone, Op: r.Op}
	switch {
	case w.host != nil:
		w.host.Handle(r)
		return nil
	case r.Do != control.DoStart:
		done.Error = "not started"
	case r.Start == nil:
		return errors.New("the start request is empty")
	default:
		i := slices.IndexFunc(overlays, func(o *machine.Overlay) bool { return o.Name == r.Start.Overlay })
		if i < 0 {
			return fmt.Errorf("this program has no overlay named %q", r.Start.Overlay)
		}
		if err := w.start(overlays[i], *r.Start); err != nil {
			return err
		}
	}
	if r.Op != 0 {
		w.Emit(done)
	}
	return nil
}
