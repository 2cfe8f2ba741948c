package node

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// Port is the UDP port on which overlay nodes speak to one another.
const Port = 7000

// group is the multicast group that every overlay node joins.
var group = netip.AddrFrom4([4]byte{239, 64, 0, 1})

// receiveBuffer is the most that the socket is asked to hold while the node waits for a core.
const receiveBuffer = 4 << 20

// world is a machine.World made of one UDP socket and the wall clock.
type world struct {
	born   time.Time
	events *json.Encoder

	mu      sync.Mutex // held for every call on the host
	overlay *machine.Overlay
	host    *machine.Host
	socket  *net.UDPConn
}

func newWorld(lab io.Writer) *world {
	return &world{born: time.Now(), events: json.NewEncoder(lab)}
}

func (w *world) start(overlay *machine.Overlay, start control.Start) error {
	notary, err := machine.NewNotary(start)
	if err != nil {
		return err
	}
	if w.socket, err = net.ListenUDP("udp4", &net.UDPAddr{Port: Port}); err != nil {
		return err
	}
	self := start.Self.Addr.IP().As4()
	if err := errors.Join(w.socket.SetReadBuffer(receiveBuffer), w.setOption(func(fd int) error {
		return errors.Join(
			syscall.SetsockoptIPMreq(fd, syscall.IPPROTO_IP, syscall.IP_ADD_MEMBERSHIP, &syscall.IPMreq{Multiaddr: group.As4(), Interface: self}),
			syscall.SetsockoptInet4Addr(fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_IF, self),
			syscall.SetsockoptByte(fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_LOOP, 0),
		)
	})); err != nil {
		return err
	}
	log.Printf("%s node %v at %v", overlay.Name, start.Self.ID, start.Self.Addr)
	w.overlay = overlay
	if w.host, err = machine.NewHost(w, notary, overlay, start); err == nil {
		go w.receive()
	}
	return err
}

func (w *world) setOption(set func(fd int) error) error {
	raw, err := w.socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = set(int(fd)) })
	return errors.Join(closed, err)
}

// receive passes on every datagram that decodes.
func (w *world) receive() {
	for datagram := make([]byte, machine.MaxDatagram); ; {
		n, from, err := w.socket.ReadFromUDPAddrPort(datagram)
		if err != nil {
			log.Fatal(err)
		}
		if m, err := w.overlay.Decode(datagram[:n]); err == nil {
			w.call(func() { w.host.Receive(control.AddrOf(from.Addr().Unmap()), m) })
		}
	}
}

func (w *world) call(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) Now() time.Duration { return time.Since(w.born) }

func (w *world) After(d time.Duration, f func()) { time.AfterFunc(d, func() { w.call(f) }) }

func (w *world) Send(to control.Addr, m machine.Message) {
	datagram, err := w.overlay.Encode(m)
	if err != nil {
		log.Print(err)
		return
	}
	_, _ = w.socket.WriteToUDPAddrPort(datagram, netip.AddrPortFrom(to.IP(), Port)) // a datagram may be lost
}

func (w *world) Multicast(ttl int, m machine.Message) {
	if w.setOption(func(fd int) error {
		return syscall.SetsockoptByte(fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_TTL, byte(min(max(ttl, 0), 255)))
	}) == nil {
		w.Send(control.AddrOf(group), m)
	}
}

func (w *world) Emit(e control.Event) {
	if err := w.events.Encode(e); err != nil {
		log.Printf("telling the lab of a %s event: %v", e.Is, err)
	}
}

func (*world) Distance(control.Addr) (time.Duration, bool) { return 0, false }
