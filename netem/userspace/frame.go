//go:build linux

package userspace

import (
	"encoding/binary"
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/proofbox/proofbox/netem/internal/checksum"
)

// frame is what crosses a TUN device: a virtio_net_hdr, then an IP packet.
type frame []byte

// Offsets in a virtio_net_hdr, whose numbers are in the machine's byte order.
const (
	offloadFlags   = 0
	batchType      = 1
	segmentSize    = 4
	checksumStart  = 6
	checksumOffset = 8
	offloadHeader  = 10
)

const (
	maxFrame            = offloadHeader + 1<<16 - 1
	minIP, minTCP       = 20, 20
	finOrPush, cwr byte = 0x09, 0x80
)

var wire, native = binary.BigEndian, binary.NativeEndian

func (f frame) ip() []byte           { return f[offloadHeader:] }
func (f frame) size() int            { return len(f) - offloadHeader }
func (f frame) isIPv4() bool         { return f.size() >= minIP && f.ip()[0]>>4 == 4 }
func (f frame) ttl() int             { return int(f.ip()[8]) }
func (f frame) protocol() byte       { return f.ip()[9] }
func (f frame) source() [4]byte      { return [4]byte(f.ip()[12:]) }
func (f frame) destination() [4]byte { return [4]byte(f.ip()[16:]) }
func (f frame) isMulticast() bool    { return f.ip()[16]>>4 == 0xe }

// isBatch reports whether the frame holds several TCP segments under one header.
func (f frame) isBatch() bool { return f[batchType] != unix.VIRTIO_NET_HDR_GSO_NONE }

// split cuts a batch into the packets that a network card would send. Each is valid only during
// its call, and has its TCP checksum still to be finished. A malformed batch gives none.
func (f frame) split(each func(frame)) {
	ipLen := int(f.ip()[0]&0xf) * 4
	if ipLen < minIP || f.size() < ipLen+minTCP {
		return
	}
	tcpLen := int(f.ip()[ipLen+12]>>4) * 4
	step := int(native.Uint16(f[segmentSize:]))
	if tcpLen < minTCP || f.size() < ipLen+tcpLen || step == 0 {
		return
	}
	// Each packet is made in place, by writing its headers over the end of the one before.
	var saved [offloadHeader + 60 + 60]byte
	headers := saved[:offloadHeader+ipLen+tcpLen]
	copy(headers, f)
	clear(headers[:offloadHeader])
	headers[offloadFlags] = unix.VIRTIO_NET_HDR_F_NEEDS_CSUM
	native.PutUint16(headers[checksumStart:], uint16(ipLen))
	native.PutUint16(headers[checksumOffset:], 16)

	payload := len(f) - len(headers)
	for done := 0; done < payload; done += step {
		packet := f[done : len(headers)+min(done+step, payload)]
		copy(packet, headers)
		ip, tcp := packet.ip()[:ipLen], packet.ip()[ipLen:]
		wire.PutUint16(ip[2:], uint16(packet.size()))
		wire.PutUint16(ip[4:], wire.Uint16(ip[4:])+uint16(done/step))
		wire.PutUint16(ip[10:], 0)
		wire.PutUint16(ip[10:], ^checksum.Sum(ip, 0))
		wire.PutUint32(tcp[4:], wire.Uint32(tcp[4:])+uint32(done))
		if done > 0 {
			tcp[13] &^= cwr
		}
		if done+step < payload {
			tcp[13] &^= finOrPush
		}
		wire.PutUint16(tcp[16:], checksum.Sum(ip[12:20], unix.IPPROTO_TCP+uint64(len(tcp))))
		each(packet)
	}
}

// corrupt flips one bit of the packet.
func (f frame) corrupt(random *rand.Rand) {
	f.finishChecksum() // the receiver would take an offloaded one on trust
	f.ip()[random.IntN(f.size())] ^= 1 << random.IntN(8)
}

// finishChecksum does the work that the sender left to its network card.
func (f frame) finishChecksum() {
	start := int(native.Uint16(f[checksumStart:]))
	field := start + int(native.Uint16(f[checksumOffset:]))
	if f[offloadFlags]&unix.VIRTIO_NET_HDR_F_NEEDS_CSUM != 0 && field+2 <= f.size() {
		sum := ^checksum.Sum(f.ip()[start:], 0)
		if sum == 0 {
			sum = 0xffff // to UDP, zero means that there is no checksum
		}
		wire.PutUint16(f.ip()[field:], sum)
	}
	clear(f[:offloadHeader])
}
