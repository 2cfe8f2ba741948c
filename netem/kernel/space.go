//go:build linux

package kernel

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/google/nftables"
	socket "github.com/mdlayher/netlink"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/proofbox/proofbox/netem"
	"github.com/proofbox/proofbox/netem/internal/nic"
)

// patience bounds each wait for the kernel.
const patience = 2 * time.Minute

// space is the switch's own network namespace, which lasts as long as these sockets.
type space struct {
	links  *netlink.Handle
	tables *nftables.Conn
	socket *socket.Conn // under tables
}

func newSpace() (*space, error) {
	ns, err := netem.NewNamespace()
	if err != nil {
		return nil, err
	}
	defer ns.Close()
	s := new(space)
	err = netem.Enter(ns, func() (err error) {
		if s.links, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return err
		}
		s.tables, err = nftables.New(nftables.AsLasting(), nftables.WithSockOptions(func(c *socket.Conn) error {
			s.socket = c
			// A transaction is one message, with an answer for each of its parts.
			return errors.Join(c.SetWriteBuffer(256<<20), c.SetReadBuffer(256<<20))
		}))
		if err != nil {
			s.links.Close()
			return missing("nfnetlink", err)
		}
		return nil
	})
	return s, err
}

// commit makes all the changes to nftables that were asked for since the last one, or none.
func (s *space) commit() error {
	_ = s.socket.SetDeadline(time.Now().Add(patience))
	err := s.tables.Flush()
	_ = s.socket.SetDeadline(time.Time{})
	if err != nil {
		return fmt.Errorf("changing nftables: %w", err)
	}
	return nil
}

func (s *space) close() {
	s.links.Close()
	_ = s.tables.CloseLasting()
}

// newVeth describes a pair. With ARP off a node sends to its own Ethernet address, so all have the same one.
func newVeth(name string, index uint32, peer string) *netlink.Veth {
	address := net.HardwareAddr{0x02, 'p', 'r', 'o', 'o', 'f'}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Index, attrs.HardwareAddr, attrs.MTU = name, int(index), address, netem.MTU
	attrs.NumTxQueues, attrs.NumRxQueues = 1, 1
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr = peer, address
	return veth
}

// addLoop makes a veth pair with both ends in the switch. What is sent on the device comes back
// to nftables on its peer, whose name is returned.
func (s *space) addLoop(name string, index uint32) (string, error) {
	veth := newVeth(name, index, name+"-out")
	if err := s.links.LinkAdd(veth); err != nil {
		return "", fmt.Errorf("making a veth pair: %w", err)
	}
	peer, err := s.links.LinkByName(veth.PeerName)
	if err == nil {
		err = errors.Join(s.raise(peer), s.raise(veth)) // the end that comes up last can send at once
	}
	return veth.PeerName, err
}

// raise brings up a device that sends nothing of its own.
func (s *space) raise(device netlink.Link) error {
	nic.Mute(s.links, device)
	if err := s.links.LinkSetUp(device); err != nil {
		return fmt.Errorf("bringing up %s: %w", device.Attrs().Name, err)
	}
	return nil
}
