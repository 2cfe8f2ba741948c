//go:build linux

// Package nic sets up a node's end of its link, which is the same for both back ends.
package nic

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/proofbox/proofbox/netem"
)

// Index returns the node that has each address, after checking that each node has its own.
func Index(m *netem.Model, addrs []netip.Addr) (map[[4]byte]int, error) {
	if len(addrs) != m.Nodes() {
		return nil, fmt.Errorf("%d addresses for %d nodes", len(addrs), m.Nodes())
	}
	index := make(map[[4]byte]int, len(addrs))
	for node, addr := range addrs {
		if !addr.Is4() || !addr.IsGlobalUnicast() {
			return nil, fmt.Errorf("node %d: %v is not an IPv4 unicast address", node, addr)
		}
		if other, taken := index[addr.As4()]; taken {
			return nil, fmt.Errorf("nodes %d and %d both have the address %v", other, node, addr)
		}
		index[addr.As4()] = node
	}
	return index, nil
}

// Mute keeps a device from giving itself an IPv6 address and announcing it.
func Mute(h *netlink.Handle, device netlink.Link) {
	const none = 1                            // IN6_ADDR_GEN_MODE_NONE
	_ = h.LinkSetIP6AddrGenMode(device, none) // fails only where there is no IPv6
}

// gateway is the next hop of all unicast; it is RFC 7600's dummy address, and nothing answers there.
// Even without ARP the kernel keeps an entry for each next hop, in a table that all namespaces share and
// that holds 1,024 by default. Permanent entries do not count against that.
func gateway() net.IP { return net.IPv4(192, 0, 0, 8) }

// Configure brings up loopback and the lab's interface in the namespace of h, and routes the lab over it.
func Configure(h *netlink.Handle, lab netlink.Link, own netip.Addr, all []netip.Addr) error {
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}
	if err := h.LinkSetUp(loopback); err != nil {
		return fmt.Errorf("bringing up loopback: %w", err)
	}
	Mute(h, lab)
	if err := h.AddrAdd(lab, &netlink.Addr{IPNet: network(own, 32)}); err != nil {
		return fmt.Errorf("giving %s the address %v: %w", netem.Interface, own, err)
	}
	if err := h.LinkSetUp(lab); err != nil {
		return fmt.Errorf("bringing up %s: %w", netem.Interface, err)
	}
	for _, device := range []netlink.Link{loopback, lab} {
		if err := h.NeighSet(&netlink.Neigh{LinkIndex: device.Attrs().Index, IP: gateway(), State: netlink.NUD_PERMANENT}); err != nil {
			return fmt.Errorf("making a permanent neighbour: %w", err)
		}
	}
	routes, err := h.RouteList(nil, netlink.FAMILY_V4)
	if err != nil {
		return fmt.Errorf("listing routes: %w", err)
	}
	destinations := []*net.IPNet{network(netip.IPv4Unspecified(), 0)}
	if len(routes) > 0 {
		// The node has another network too, which keeps all that is not the lab's.
		destinations = []*net.IPNet{network(netip.AddrFrom4([4]byte{224}), 4)}
		for _, addr := range slices.DeleteFunc(slices.Clone(all), func(a netip.Addr) bool { return a == own }) {
			destinations = append(destinations, network(addr, 32))
		}
	}
	for _, dst := range destinations {
		route := netlink.Route{LinkIndex: lab.Attrs().Index, Dst: dst, Src: own.AsSlice(), Scope: netlink.SCOPE_LINK}
		if !dst.IP.IsMulticast() {
			route.Gw, route.Flags, route.Scope = gateway(), int(netlink.FLAG_ONLINK), netlink.SCOPE_UNIVERSE
		}
		if err := h.RouteReplace(&route); err != nil {
			return fmt.Errorf("routing %v over %s: %w", dst, netem.Interface, err)
		}
	}
	return nil
}

func network(addr netip.Addr, bits int) *net.IPNet {
	return &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(bits, 32)}
}
