package machine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// MaxDatagram is the size of the largest message, in bytes.
const MaxDatagram = 65507

// Encode gives a message's datagram: its place in Messages as one byte, then CBOR.
func (o *Overlay) Encode(m Message) ([]byte, error) {
	kind := slices.IndexFunc(o.Messages, func(known Message) bool { return reflect.TypeOf(known) == reflect.TypeOf(m) })
	if kind < 0 {
		return nil, fmt.Errorf("%T is not a message of %s", m, o.Name)
	}
	body, err := cbor.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encoding %T: %w", m, err)
	}
	if len(body) >= MaxDatagram {
		return nil, fmt.Errorf("%T of %d bytes does not fit a datagram", m, len(body))
	}
	return append([]byte{byte(kind)}, body...), nil
}

// Decode reads a datagram.
func (o *Overlay) Decode(datagram []byte) (Message, error) {
	if len(datagram) == 0 || int(datagram[0]) >= len(o.Messages) {
		return nil, errors.New("unknown kind of message")
	}
	m, _ := reflect.TypeAssert[Message](reflect.New(reflect.TypeOf(o.Messages[datagram[0]]).Elem()))
	if err := cbor.Unmarshal(datagram[1:], m); err != nil {
		return nil, fmt.Errorf("decoding %T: %w", m, err)
	}
	return m, nil
}
