package kademlia

import (
	"slices"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

// maxRecords bounds a node's memory. Past it, puts of new records are refused.
const maxRecords = 1 << 16

// record says that a node provides a key.
type record struct {
	provider control.Addr
	expires  time.Duration
}

// store keeps or renews a record, and reports whether it did.
func (n *node) store(key control.ID, provider control.Addr) bool {
	r := record{provider, n.env.Now() + n.options.recordLife}
	records := n.records[key]
	if i := slices.IndexFunc(records, func(old record) bool { return old.provider == provider }); i >= 0 {
		records[i] = r
		return true
	}
	if n.held >= maxRecords {
		return false
	}
	n.held++
	n.records[key] = append(records, r)
	if len(records) == 0 {
		n.env.Emit(control.Event{Is: control.IsStored, Key: key})
		n.expire(key)
	}
	return true
}

// expire drops a key's lapsed records, and comes back when the next one lapses.
func (n *node) expire(key control.ID) {
	now, before := n.env.Now(), len(n.records[key])
	records := slices.DeleteFunc(n.records[key], func(r record) bool { return r.expires <= now })
	n.held -= before - len(records)
	if len(records) == 0 {
		delete(n.records, key)
		n.env.Emit(control.Event{Is: control.IsDropped, Key: key})
		return
	}
	n.records[key] = records
	next := records[0].expires
	for _, r := range records {
		next = min(next, r.expires)
	}
	n.env.After(next-now, func() { n.expire(key) })
}

// providers names up to k providers of a key, the latest first.
func (n *node) providers(key control.ID) (addrs []control.Addr) {
	if _, own := n.provided[key]; own {
		addrs = append(addrs, n.self.addr)
	}
	for _, r := range slices.Backward(n.records[key]) {
		if len(addrs) == n.options.k {
			break
		}
		addrs = append(addrs, r.provider)
	}
	return addrs
}
