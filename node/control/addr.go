package control

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// Addr is a node's IPv4 address as a small handle. Zero means no node. In JSON it is dotted text.
type Addr uint32

// AddrOf converts an IPv4 address.
func AddrOf(ip netip.Addr) Addr {
	b := ip.As4()
	return Addr(binary.BigEndian.Uint32(b[:]))
}

// IP returns the address in full.
func (a Addr) IP() netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], uint32(a))
	return netip.AddrFrom4(b)
}

func (a Addr) String() string { return a.IP().String() }

// MarshalText writes the dotted form.
func (a Addr) MarshalText() ([]byte, error) { return a.IP().MarshalText() }

// UnmarshalText reads the dotted form.
func (a *Addr) UnmarshalText(text []byte) error {
	ip, err := netip.ParseAddr(string(text))
	if err != nil || !ip.Is4() {
		return fmt.Errorf("%q is not an IPv4 address", text)
	}
	*a = AddrOf(ip)
	return nil
}
