package kademlia

import (
	"reflect"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
	"github.com/proofbox/proofbox/node/machine"
)

func TestAWideAnswerCrossesTheWireInOneFrame(t *testing.T) {
	s := newStage(t, 100, "")
	sent := &answer{Nonce: 1 << 31, From: someKey, Peers: s.cast[:s.node.options.wide()], Providers: make([]control.Addr, 20)}
	datagram, err := Overlay().Encode(sent)
	if err != nil || len(datagram) > 1400 {
		t.Fatalf("%d bytes, error %v", len(datagram), err)
	}
	if got, err := Overlay().Decode(datagram); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

// FuzzReceive gives a node any datagram, also as the answer to each request of a provide, a find
// and a lookup. All three must still end.
func FuzzReceive(f *testing.F) {
	for _, m := range []machine.Message{
		&request{Do: doPut, From: someKey, Want: 255}, &hello{From: someKey},
		&answer{Peers: peers{{someKey, 9}, {someKey, 1}, {}}, Providers: []control.Addr{3}},
	} {
		datagram, err := Overlay().Encode(m)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(datagram)
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		m, err := Overlay().Decode(datagram)
		if err != nil {
			return
		}
		s := newStage(t, 30, `"assume_size": 30`)
		s.introduce(s.cast).hush()
		s.script = func(_ peer, _ *request, honest *answer) *answer {
			if a, ok := m.(*answer); ok {
				honest.Peers, honest.Providers, honest.Accepted = a.Peers, a.Providers, a.Accepted
			}
			return honest
		}
		s.node.Receive(2, m)
		for op, verb := range []control.Verb{control.DoFind, control.DoProvide, control.DoLookup} {
			if err := s.node.Handle(control.Request{Do: verb, Op: uint64(op + 1), Key: someKey}); err != nil {
				t.Fatal(err)
			}
		}
		if s.run(time.Minute); len(s.emitted(control.IsDone)) != 3 {
			t.Errorf("not every operation ended once: %+v", s.events)
		}
	})
}
