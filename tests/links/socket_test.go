//go:build linux

package links

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// socket is a UDP socket that keeps all it gets, with the kernel's time of arrival, until it is asked.
// So what a test measures does not depend on when the test is scheduled.
type socket struct {
	*rig
	node int
	fd   int
	addr netip.AddrPort
	sent uint64
}

// datagram is one that a socket sent and another got.
type datagram struct {
	from          [4]byte
	serial        uint64
	size          int // of the IP packet
	sent, arrived time.Time
}

func (d datagram) delay() time.Duration { return d.arrived.Sub(d.sent) }

const udpHeaders, stampSize = 28, 16

// socket opens one on a port of a node, or on any port if that is 0.
func (r *rig) socket(node, port int) *socket {
	s := &socket{rig: r, node: node}
	r.in(node, func() (err error) {
		s.fd, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		return err
	})
	r.Cleanup(func() { unix.Close(s.fd) })
	for _, size := range []int{unix.SO_RCVBUF, unix.SO_SNDBUF, unix.SO_RCVBUFFORCE, unix.SO_SNDBUFFORCE} {
		_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, size, 256<<20) // only true root may force
	}
	s.option(unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	require.NoError(r, unix.Bind(s.fd, &unix.SockaddrInet4{Port: port}))
	bound, err := unix.Getsockname(s.fd)
	require.NoError(r, err)
	s.addr = netip.AddrPortFrom(r.addrs[node], uint16(bound.(*unix.SockaddrInet4).Port))
	r.probe(patience, [2]int{node, node}) // returns once the kernel has begun to stamp packets
	return s
}

func (s *socket) option(level, name, value int) {
	require.NoError(s, unix.SetsockoptInt(s.fd, level, name, value))
}

const filler = 0xa5

// send sends count IP packets of a size, gap apart.
func (s *socket) send(to netip.AddrPort, count, size int, gap time.Duration) {
	body := newBody(size)
	for range count {
		// A core holds only 1,000 packets that it has yet to receive. A ping over loopback waits behind them.
		if s.post(to, body); s.sent%100 == 0 {
			s.probe(patience, [2]int{s.node, s.node})
		}
		time.Sleep(gap)
	}
}

func newBody(size int) []byte { return bytes.Repeat([]byte{filler}, size-udpHeaders) }

// post stamps one datagram and sends it.
func (s *socket) post(to netip.AddrPort, body []byte) {
	binary.BigEndian.PutUint64(body, s.sent)
	binary.BigEndian.PutUint64(body[8:], uint64(time.Now().UnixNano()))
	if err := unix.Sendto(s.fd, body, 0, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil {
		s.Fatal(err)
	}
	s.sent++
}

// received returns what has arrived since the last call.
func (s *socket) received() []datagram {
	var all []datagram
	body, control := make([]byte, 1<<16), make([]byte, 64)
	for {
		n, _, _, from, err := unix.Recvmsg(s.fd, body, control, unix.MSG_DONTWAIT)
		if errors.Is(err, unix.EAGAIN) {
			return all
		}
		var stamp unix.Timespec
		if err == nil {
			_, err = binary.Decode(control[unix.CmsgLen(0):], binary.NativeEndian, &stamp)
		}
		if err != nil || bytes.Count(body[stampSize:n], []byte{filler}) != n-stampSize {
			s.Fatalf("a datagram arrived damaged (%v)", err)
		}
		all = append(all, datagram{
			serial:  binary.BigEndian.Uint64(body),
			size:    n + udpHeaders,
			from:    from.(*unix.SockaddrInet4).Addr,
			sent:    time.Unix(0, int64(binary.BigEndian.Uint64(body[8:]))),
			arrived: time.Unix(stamp.Unix()),
		})
	}
}

func delays(got []datagram) []time.Duration {
	all := make([]time.Duration, len(got))
	for i, d := range got {
		all[i] = d.delay()
	}
	return all
}

// overtaken counts the datagrams that arrived right after a later one.
func overtaken(got []datagram) int {
	count := 0
	for i := 1; i < len(got); i++ {
		if got[i].serial < got[i-1].serial {
			count++
		}
	}
	return count
}
