package main

import (
	"context"
	"errors"
	"sync"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	pb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// meter watches the requests of each provide, and changes none of them.
type meter struct {
	costs sync.Map // by multihash
}

type cost struct {
	sync.Mutex
	rpcs    int
	putting int
	lastPut time.Time
}

type costKey struct{}

func (m *meter) open(ctx context.Context, key []byte) (context.Context, *cost) {
	c := &cost{}
	m.costs.Store(string(key), c)
	return context.WithValue(ctx, costKey{}, c), c
}

func (m *meter) of(message *pb.Message) *cost {
	if c, ok := m.costs.Load(string(message.GetKey())); ok {
		return c.(*cost)
	}
	return &cost{}
}

func (c *cost) add(rpcs, putting int) {
	c.Lock()
	defer c.Unlock()
	c.rpcs += rpcs
	if c.putting += putting; putting < 0 {
		c.lastPut = time.Now()
	}
}

// await returns once no put is under way. It polls, since a put may start just after Provide returns.
func (c *cost) await(ctx context.Context) (rpcs int, lastPut time.Time) {
	for {
		time.Sleep(250 * time.Millisecond)
		c.Lock()
		rpcs, lastPut, putting := c.rpcs, c.lastPut, c.putting
		c.Unlock()
		switch {
		case putting == 0:
			return rpcs, lastPut
		case ctx.Err() != nil:
			return rpcs, time.Now()
		}
	}
}

// attach returns the host and the option with which to make a metered DHT. The library's own sender
// is internal, so it is taken from a DHT that is closed at once.
func (m *meter) attach(h host.Host) (host.Host, dht.Option, error) {
	donor, err := dht.New(h, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh())
	if err != nil {
		return nil, nil, err
	}
	inner, ok := donor.MessageSender().(pb.MessageSenderWithDisconnect)
	if !ok {
		return nil, nil, errors.New("the DHT's sender has changed its type")
	}
	sender := func(host.Host, []protocol.ID) pb.MessageSenderWithDisconnect { return meteredSender{inner, m} }
	return meteredHost{h}, dht.WithCustomMessageSender(sender), donor.Close()
}

type meteredSender struct {
	pb.MessageSenderWithDisconnect
	meter *meter
}

func (s meteredSender) SendRequest(ctx context.Context, p peer.ID, m *pb.Message) (*pb.Message, error) {
	s.meter.of(m).add(1, 0)
	return s.MessageSenderWithDisconnect.SendRequest(ctx, p, m)
}

// SendMessage carries puts alone.
func (s meteredSender) SendMessage(ctx context.Context, p peer.ID, m *pb.Message) error {
	c := s.meter.of(m)
	c.add(1, 1)
	defer c.add(0, -1)
	return s.MessageSenderWithDisconnect.SendMessage(ctx, p, m)
}

// meteredHost counts the requests of a walk that got no further than dialling.
type meteredHost struct{ host.Host }

func (h meteredHost) Connect(ctx context.Context, p peer.AddrInfo) error {
	err := h.Host.Connect(ctx, p)
	if c, ok := ctx.Value(costKey{}).(*cost); ok && err != nil {
		c.add(1, 0)
	}
	return err
}
