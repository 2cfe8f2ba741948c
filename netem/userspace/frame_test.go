//go:build linux

package userspace

import (
	"bytes"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// segment has gopacket build a TCP packet, with its checksums.
func segment(t testing.TB, id uint16, tcp layers.TCP, payload []byte) []byte {
	ip := &layers.IPv4{Version: 4, TTL: 64, Id: id, Protocol: layers.IPProtocolTCP, SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 0, 2}}
	require.NoError(t, tcp.SetNetworkLayerForChecksum(ip))
	buffer := gopacket.NewSerializeBuffer()
	require.NoError(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, &tcp, gopacket.Payload(payload)))
	return buffer.Bytes()
}

func batchOf(packet []byte, step uint16) frame {
	f := append(make(frame, offloadHeader), packet...)
	f[batchType] = unix.VIRTIO_NET_HDR_GSO_TCPV4
	native.PutUint16(f[segmentSize:], step)
	return f
}

func TestABatchSplitsIntoThePacketsThatACardWouldSend(t *testing.T) {
	payload := make([]byte, 2501)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	var got [][]byte
	batchOf(segment(t, 7, layers.TCP{Seq: 1<<32 - 500, ACK: true, PSH: true, FIN: true, CWR: true}, payload), 1000).split(func(f frame) {
		f = slices.Clone(f)
		f.finishChecksum()
		got = append(got, f.ip())
	})
	assert.Equal(t, [][]byte{
		segment(t, 7, layers.TCP{Seq: 1<<32 - 500, ACK: true, CWR: true}, payload[:1000]),
		segment(t, 8, layers.TCP{Seq: 500, ACK: true}, payload[1000:2000]),
		segment(t, 9, layers.TCP{Seq: 1500, ACK: true, PSH: true, FIN: true}, payload[2000:]),
	}, got)
}

// A node with a packet socket can send any bytes at all.
func FuzzFrame(f *testing.F) {
	f.Add([]byte(batchOf(segment(f, 1, layers.TCP{}, bytes.Repeat([]byte{1}, 50)), 7)))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole := frame(slices.Clone(data))
		if !whole.isIPv4() || len(whole) > maxFrame {
			return
		}
		random := rand.New(rand.NewPCG(1, 1))
		slices.Clone(whole).corrupt(random)
		source := whole.source()
		whole.split(func(part frame) { require.Equal(t, source, part.source()) })
	})
}
