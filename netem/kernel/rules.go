//go:build linux

package kernel

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const (
	maxTTL = 255
	// copiesIndex is the interface index of the loop that each copy of a multicast goes round.
	copiesIndex = 9_999
)

var (
	table   = &nftables.Table{Family: nftables.TableFamilyNetdev, Name: "proofbox"}
	counter = &nftables.CounterObj{Table: table, Name: "packets"}

	// A packet passes these chains in order. From address on, its mark names its receiver's port.
	address = &nftables.Chain{Table: table, Name: "address"}
	flood   = &nftables.Chain{Table: table, Name: "flood"}
	enter   = &nftables.Chain{Table: table, Name: "enter"}
	deliver = &nftables.Chain{Table: table, Name: "deliver"}
)

// rules is the nftables side of the switch. Its methods must not run at the same time.
type rules struct {
	*space
	addrs []netip.Addr

	ports  *nftables.Set // destination address: mark
	routes *nftables.Set // source address, mark: route
	tooFar *nftables.Set // hops, TTL
	// Senders that have lost the same receivers share a row, so a partition takes an element for
	// each node and side, not for each pair.
	rows *nftables.Set // source address: row
	cuts *nftables.Set // row, mark
}

func newRules(s *space, addrs []netip.Addr) (*rules, error) {
	nodes := len(addrs)
	r := &rules{
		space: s, addrs: addrs,
		ports:  newSet(1, "ports", 1, 1, nodes),
		routes: newSet(2, "routes", 2, int(hopsWord)+1, nodes*nodes),
		tooFar: newSet(3, "too-far", 2, 0, 0),
		rows:   newSet(4, "rows", 1, 1, nodes),
		cuts:   newSet(5, "cuts", 2, 0, 0),
	}
	copies, err := s.addLoop("copies", copiesIndex)
	if err != nil {
		return nil, err
	}
	s.tables.AddTable(table)
	s.tables.AddObj(counter)
	for _, set := range []*nftables.Set{r.ports, r.routes, r.tooFar, r.rows, r.cuts} {
		if err := s.tables.AddSet(set, nil); err != nil {
			return nil, err
		}
	}
	for _, chain := range []*nftables.Chain{address, flood, enter, deliver} {
		s.tables.AddChain(chain)
	}

	r.add(address, header(0, destinationField, 1), keep(0, []byte{0xf0}), equal(0, []byte{0xe0}), goTo(flood))
	r.add(address, header(0, destinationField, 4), lookUp(r.ports), store(expr.MetaKeyMARK, 0), goTo(enter))

	var ports []nftables.SetElement
	for node, addr := range addrs {
		ports = append(ports, nftables.SetElement{Key: addr.AsSlice(), Val: words(portIndex(node))})
		r.add(flood, constant(portIndex(node)), store(expr.MetaKeyMARK, 0),
			r.route(), header(hopsWord+1, ttlField, 1), absent(r.tooFar, hopsWord),
			constant(copiesIndex), copyTo(0))
	}
	r.add(r.hook(copies), goTo(enter))

	r.add(enter, count(counter))
	r.add(enter, header(0, sourceField, 4), lookUp(r.rows), load(1, expr.MetaKeyMARK), lookUp(r.cuts), drop())
	r.onward(enter, 0)

	if err := each(s.tables.SetAddElements, r.ports, ports); err != nil {
		return nil, err
	}
	return r, s.commit()
}

// Where the fields of a route lie after a lookup. Its queues come first, one for each stage.
const duplicateWord, hopsWord = word(routeStages), word(routeStages) + 1

func (r route) encode() []byte {
	var fields [hopsWord + 1]uint32
	for s, id := range r.queues {
		fields[s] = uint32(id)
	}
	fields[duplicateWord], fields[hopsWord] = r.duplicate, r.hops
	return words(fields[:]...)
}

// route looks up the packet's route.
func (r *rules) route() statement {
	return slices.Concat(header(0, sourceField, 4), load(1, expr.MetaKeyMARK), lookUp(r.routes))
}

// enqueue sends the packet to the queue whose ID is in a word.
func enqueue(id word) statement {
	return slices.Concat(store(expr.MetaKeyPRIORITY, id), keep(id, words(laneMask)), copyTo(id), drop())
}

// onward ends a chain by sending a packet to the next stage that its route has.
func (r *rules) onward(chain *nftables.Chain, first stage) {
	for s := first; s < routeStages; s++ {
		r.add(chain, r.route(), differs(word(s), words(0)), enqueue(word(s)))
	}
	r.add(chain, goTo(deliver))
}

// resume takes up the packets that come out of a stage on a device.
func (r *rules) resume(device string, after stage) error {
	if chain := r.hook(device); after == uplinkStage {
		r.add(chain, goTo(address))
	} else {
		r.onward(chain, after+1)
	}
	return r.commit()
}

// admit takes in what a node sends from its own address.
func (r *rules) admit(node int, uplink queueID) error {
	next := goTo(address)
	if uplink != 0 {
		next = slices.Concat(constant(uint32(uplink)), enqueue(0))
	}
	r.add(r.hook(portName(node)),
		load(0, expr.MetaKeyPROTOCOL), equal(0, binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP)),
		header(0, sourceField, 4), equal(0, r.addrs[node].AsSlice()),
		header(0, protocolField, 1), differs(0, []byte{unix.IPPROTO_IGMP}), next)
	return r.commit()
}

// dismiss undoes admit. Before Linux 6.16 the chain has gone with its device.
func (r *rules) dismiss(node int) error {
	r.tables.DelChain(&nftables.Chain{Table: table, Name: portName(node)})
	if err := r.commit(); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// apply carries out a plan in one transaction. Unless replace is set, its routes are the first ones.
func (r *rules) apply(p *plan, replace bool) error {
	routes := make([]nftables.SetElement, len(p.changes))
	var old, tooFar []nftables.SetElement
	farthest := uint32(0)
	for i, c := range p.changes {
		key := append(r.addrs[c.from].AsSlice(), words(portIndex(c.to))...)
		routes[i] = nftables.SetElement{Key: key, Val: c.route.encode()}
		if replace {
			old = append(old, nftables.SetElement{Key: key})
		} else {
			farthest = max(farthest, c.route.hops) // faults change no hops
		}
	}
	for hops := range farthest + 1 {
		for ttl := range hops {
			tooFar = append(tooFar, nftables.SetElement{Key: append(words(hops), byte(ttl), 0, 0, 0)})
		}
	}
	rows, cuts := r.cutElements(p.cuts)
	r.tables.FlushSet(r.rows)
	r.tables.FlushSet(r.cuts)

	// Recent kernels refuse a netem that duplicates beside other netems, so nftables makes the copies.
	r.tables.FlushChain(deliver)
	toPort := slices.Concat(load(0, expr.MetaKeyMARK), copyTo(0))
	for share := range p.duplicates {
		r.add(deliver, r.route(), equal(duplicateWord, words(share)), sometimes(0, share, chances), toPort)
	}
	r.add(deliver, toPort)

	add := r.tables.SetAddElements
	return errors.Join(
		each(r.tables.SetDeleteElements, r.routes, old), each(add, r.routes, routes), each(add, r.tooFar, tooFar),
		each(add, r.rows, rows), each(add, r.cuts, cuts), r.commit())
}

func (r *rules) cutElements(bySender []string) (rows, cuts []nftables.SetElement) {
	numbers := map[string]uint32{}
	for from, row := range bySender {
		number, known := numbers[row]
		if !known {
			number = uint32(len(numbers))
			numbers[row] = number
			for to := range len(row) {
				if row[to] == 1 {
					cuts = append(cuts, nftables.SetElement{Key: words(number, portIndex(to))})
				}
			}
		}
		rows = append(rows, nftables.SetElement{Key: r.addrs[from].AsSlice(), Val: words(number)})
	}
	return rows, cuts
}

// packets returns how many have entered a link since the last call.
func (r *rules) packets() uint64 {
	object, _ := r.tables.ResetObject(counter)
	if c, ok := object.(*nftables.CounterObj); ok {
		return c.Packets
	}
	return 0
}
