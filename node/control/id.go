package control

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"strings"
)

// ID is a node's id or a key: a fraction of the id space in 256 bits, most significant word first.
// A 128-bit overlay leaves the last two words zero. In JSON it is hex.
type ID [4]uint64

// Hash returns the SHA-256 of data as an ID.
func Hash(data []byte) ID { return IDOf(sha256.Sum256(data)) }

// IDOf reads an ID from big-endian bytes.
func IDOf(b [32]byte) (id ID) {
	for i := range id {
		id[i] = binary.BigEndian.Uint64(b[8*i:])
	}
	return id
}

// Bytes is the inverse of IDOf.
func (a ID) Bytes() (b [32]byte) {
	for i, word := range a {
		binary.BigEndian.PutUint64(b[8*i:], word)
	}
	return b
}

// Compare orders ids as numbers.
func (a ID) Compare(b ID) int {
	for i := range a {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

// Xor is Kademlia's distance.
func (a ID) Xor(b ID) ID { return ID{a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]} }

// Sub is the way up the ring from b to a.
func (a ID) Sub(b ID) (d ID) {
	var borrow uint64
	for i := len(a) - 1; i >= 0; i-- {
		d[i], borrow = bits.Sub64(a[i], b[i], borrow)
	}
	return d
}

// String gives 32 hex digits for a 128-bit id, and 64 for a longer one.
func (a ID) String() string {
	b := a.Bytes()
	if a[2]|a[3] == 0 {
		return hex.EncodeToString(b[:16])
	}
	return hex.EncodeToString(b[:])
}

// MarshalText writes hex.
func (a ID) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads up to 64 hex digits, as the leading digits of the id.
func (a *ID) UnmarshalText(text []byte) error {
	b, err := hex.DecodeString(string(text) + strings.Repeat("0", max(0, 64-len(text))))
	if err != nil || len(b) != 32 || len(text) == 0 {
		return fmt.Errorf("%q is not 1 to 64 hex digits", text)
	}
	*a = IDOf([32]byte(b))
	return nil
}

// Space is how an overlay measures the distance between ids.
type Space string

// The spaces.
const (
	Ring Space = "ring" // 128 bits; the shorter way round, and of two equally close the lower id
	XOR  Space = "xor"  // 256 bits
)

// Fit cuts an id to the space's length.
func (s Space) Fit(id ID) ID {
	if s == Ring {
		return ID{id[0], id[1]}
	}
	return id
}

// Closer is negative if a is closer to key than b is, positive if b is, and zero only if a == b.
func (s Space) Closer(key, a, b ID) int {
	if s == XOR {
		return a.Xor(key).Compare(b.Xor(key))
	}
	return cmp.Or(ringDistance(key, a).Compare(ringDistance(key, b)), a.Compare(b))
}

func ringDistance(a, b ID) ID {
	if d := a.Sub(b); d[0]>>63 == 0 {
		return d
	}
	return b.Sub(a)
}
