package node

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"unsafe"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

// Port is the UDP port on which overlay nodes speak to one another.
const Port = 7000

// group is the multicast group that every overlay node joins.
var group = netip.AddrFrom4([4]byte{239, 64, 0, 1})

// receiveBuffer is the most that the socket is asked to hold while the node waits for a core.
const receiveBuffer = 4 << 20

// socket is a node's UDP socket, which is never closed. It makes its system calls behind the back of
// Go's scheduler, as none can block: told of one, the scheduler of an idle process wakes a second thread
// to watch it, which costs more than the datagram does.
type socket struct {
	conn   syscall.RawConn
	fd     int
	peer   syscall.RawSockaddrInet4
	buffer [machine.MaxDatagram]byte
}

func listen(self control.Addr) (*socket, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{Port: Port})
	if err != nil {
		return nil, err
	}
	s, own := new(socket), self.IP().As4()
	if s.conn, err = conn.SyscallConn(); err != nil {
		return nil, err
	}
	return s, errors.Join(
		s.conn.Control(func(fd uintptr) { s.fd = int(fd) }),
		conn.SetReadBuffer(receiveBuffer),
		syscall.SetsockoptIPMreq(s.fd, syscall.IPPROTO_IP, syscall.IP_ADD_MEMBERSHIP, &syscall.IPMreq{Multiaddr: group.As4(), Interface: own}),
		syscall.SetsockoptInet4Addr(s.fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_IF, own),
		syscall.SetsockoptByte(s.fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_LOOP, 0),
	)
}

// watch calls take whenever datagrams have come. It must receive them all.
func (s *socket) watch(take func()) error {
	return s.conn.Read(func(uintptr) bool {
		take()
		return false
	})
}

// receive returns a datagram that holds until the next call, or false if none is waiting.
func (s *socket) receive() (datagram []byte, from control.Addr, ok bool) {
	size := uint32(syscall.SizeofSockaddrInet4)
	n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, uintptr(s.fd), uintptr(unsafe.Pointer(&s.buffer)), machine.MaxDatagram, 0,
		uintptr(unsafe.Pointer(&s.peer)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 {
		return nil, 0, false
	}
	return s.buffer[:n], control.AddrOf(netip.AddrFrom4(s.peer.Addr)), true
}

// send sends a datagram, which may be lost.
func (s *socket) send(to control.Addr, datagram []byte) {
	peer := syscall.RawSockaddrInet4{Family: syscall.AF_INET, Addr: to.IP().As4()}
	*(*[2]byte)(unsafe.Pointer(&peer.Port)) = [2]byte{Port >> 8, Port & 0xff}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&datagram[0])), uintptr(len(datagram)), 0,
		uintptr(unsafe.Pointer(&peer)), syscall.SizeofSockaddrInet4)
}

// reach sets how many hops the following multicasts travel.
func (s *socket) reach(ttl int) error {
	return syscall.SetsockoptByte(s.fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_TTL, byte(min(max(ttl, 0), 255)))
}
