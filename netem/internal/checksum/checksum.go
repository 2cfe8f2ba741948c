// Package checksum computes the Internet checksum of RFC 1071.
package checksum

import "encoding/binary"

// Sum adds the 16-bit words of b to sum, in ones' complement. A header carries the result's complement.
func Sum(b []byte, sum uint64) uint16 {
	for ; len(b) >= 2; b = b[2:] {
		sum += uint64(binary.BigEndian.Uint16(b))
	}
	if len(b) == 1 {
		sum += uint64(b[0]) << 8
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return uint16(sum)
}
