package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ipfs/go-cid"
	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	pb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multihash"
)

const (
	// limit ends an operation just before the lab would count it as lost.
	limit = 55 * time.Second
	// inFlight is given to puts before the lab is told to count their holders. libp2p's puts are
	// not acknowledged, so one has ended at the sender before it has arrived.
	inFlight = 2 * time.Second
)

// node runs the DHT with its default settings, over QUIC, with no limit on connections.
type node struct {
	lab    *lab
	dht    *dht.IpfsDHT
	meter  meter
	stored sync.Map
	joined atomic.Bool
}

// identity derives a node's key from its address, since a lab names contacts by address alone.
func identity(addr netip.Addr) (crypto.PrivKey, peer.AddrInfo) {
	seed := sha256.Sum256(addr.AsSlice())
	key, _, _ := crypto.GenerateEd25519Key(bytes.NewReader(seed[:]))
	id, _ := peer.IDFromPrivateKey(key)
	at := multiaddr.StringCast(fmt.Sprintf("/ip4/%s/udp/4001/quic-v1", addr))
	return key, peer.AddrInfo{ID: id, Addrs: []multiaddr.Multiaddr{at}}
}

func (n *node) start(r request) error {
	key, self := identity(r.Start.Self.Addr)
	h, err := libp2p.New(
		libp2p.Identity(key), libp2p.ListenAddrs(self.Addrs...), libp2p.Transport(quic.NewTransport),
		libp2p.ResourceManager(&network.NullResourceManager{}), libp2p.ConnectionManager(&connmgr.NullConnMgr{}),
		libp2p.DisableRelay(), libp2p.DisableMetrics(), libp2p.DisableIdentifyAddressDiscovery(),
	)
	if err != nil {
		return err
	}
	metered, sender, err := n.meter.attach(h)
	if err != nil {
		return err
	}
	n.dht, err = dht.New(metered, sender, dht.Mode(dht.ModeServer), dht.DisableAutoRefresh(),
		dht.EnableOptimisticProvide(), dht.OnRequestHook(n.received))
	if err == nil {
		go n.join(r)
	}
	return err
}

func (n *node) join(r request) {
	refresh := time.After(time.Duration(r.Start.Options.RefreshAfter) * time.Second)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for len(r.Start.Contacts) > 0 && n.dht.RoutingTable().Size() == 0 && ctx.Err() == nil {
		for _, addr := range r.Start.Contacts {
			_, contact := identity(addr)
			if err := n.dht.Host().Connect(ctx, contact); err != nil {
				log.Print(err)
			}
		}
		time.Sleep(time.Second)
	}
	_, _ = n.dht.FindPeer(ctx, n.dht.PeerID()) // finds nobody, meets the neighbours, and takes no sample
	n.joined.Store(true)
	n.tellView()
	<-refresh
	for size := int32(0); size <= 0; size, _ = n.dht.NetworkSize() {
		if err := <-n.dht.ForceRefresh(); err != nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
	n.tellView()
}

// tellView holds the view back until there is an estimate, and so makes the lab's settle wait for
// one. Without it libp2p would quietly provide in the classic way.
func (n *node) tellView() {
	if n.joined.Load() {
		n.lab.emit(event{Is: "ready", Key: hex.EncodeToString(n.dht.PeerKey())})
	}
	if size, err := n.dht.NetworkSize(); err == nil {
		n.lab.emit(event{Is: "view", View: &view{Size: size}})
	}
}

func (n *node) disconnect() {
	for _, conn := range n.dht.Host().Network().Conns() {
		_ = conn.Close()
	}
}

func (n *node) received(_ context.Context, _ network.Stream, m *pb.Message) {
	if m.GetType() != pb.Message_ADD_PROVIDER {
		return
	}
	if hash, err := multihash.Decode(m.GetKey()); err == nil {
		key := hex.EncodeToString(hash.Digest)
		if _, again := n.stored.LoadOrStore(key, true); !again {
			n.lab.emit(event{Is: "stored", Key: key})
		}
	}
}

// contentID takes a lab's key as a content's digest. The DHT hashes it once more to place it.
func contentID(key string) cid.Cid {
	digest, _ := hex.DecodeString(key)
	hash, _ := multihash.Encode(digest, multihash.SHA2_256)
	return cid.NewCidV1(cid.Raw, hash)
}

// choose sets the flag that dht.EnableOptimisticProvide sets. The library offers no way to change it
// later, and this lets both strategies run on one set of routing tables, in steps that follow each other.
func (n *node) choose(strategy string) {
	flag := reflect.ValueOf(n.dht).Elem().FieldByName("enableOptProv")
	*(*bool)(flag.Addr().UnsafePointer()) = strategy != "classic"
}

func (n *node) provide(r request) {
	content := contentID(r.Key)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	ctx, cost := n.meter.open(ctx, content.Hash())
	n.choose(r.Strategy)
	began := time.Now()
	err := n.dht.Provide(ctx, content, true)
	returned := time.Since(began)
	n.done(event{Op: r.Op, Took: returned}, err)
	rpcs, lastPut := cost.await(ctx)
	time.Sleep(inFlight)
	n.lab.emit(event{Is: "finished", Op: r.Op, Took: max(returned, lastPut.Sub(began)), RPCs: rpcs})
}

func (n *node) find(r request) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	began := time.Now()
	provider, ok := <-n.dht.FindProvidersAsync(ctx, contentID(r.Key), 1)
	e := event{Op: r.Op, Took: time.Since(began)}
	if !ok {
		n.done(e, errors.New("no provider was found"))
		return
	}
	for _, at := range append(provider.Addrs, n.dht.Host().Peerstore().Addrs(provider.ID)...) {
		if ip, err := at.ValueForProtocol(multiaddr.P_IP4); err == nil {
			e.Providers = []netip.Addr{netip.MustParseAddr(ip)}
		}
	}
	n.done(e, nil)
}
