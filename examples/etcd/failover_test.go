package etcd_test

import (
	"context"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/proofbox/proofbox/orchestrator/labtest"
)

// failover cuts the leader off and heals, while a client at every member writes and reads.
func failover(t *testing.T, reads ...clientv3.OpOption) *register {
	lab := startCluster(t)
	members := lab.Nodes("etcd")
	key := newRegister(t, members, reads...)

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, member := range members {
		clients.Go(func() { key.use(ctx, member) })
	}

	old := leader(lab, "etcd")
	eventually(t, "a write before the cut", func() error { return key.write(old) })

	cut := lab.Isolate(old.Name)
	elected := leader(lab, cut.Picked()[1]...)
	eventually(t, "a write by the majority", func() error { return key.write(elected) })
	if key.write(old) == nil {
		t.Errorf("%s is cut off, and took a write", old)
	}
	_ = key.read(old) // it must fail, or else give the majority's value

	lab.Heal()
	eventually(t, "a read at the old leader", func() error { return key.read(old) })
	return key
}

func TestFailoverIsLinearizable(t *testing.T) {
	if !failover(t).linearizable() {
		t.Error("the clients' history is not linearizable")
	}
}

func TestSerializableReadsAreCaught(t *testing.T) {
	if failover(t, clientv3.WithSerializable()).linearizable() {
		t.Error("the old leader's stale reads went unnoticed")
	}
}

func TestFailoverFile(t *testing.T) {
	image(t)
	labtest.RunDir(t, ".")
}
