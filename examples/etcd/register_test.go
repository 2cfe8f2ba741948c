package etcd_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/proofbox/proofbox/orchestrator/labtest"
)

// request writes a value, or without one reads.
type request struct{ Write string }

// register is one key in etcd, with a client at each member and the history of all that they did.
type register struct {
	clients map[string]*clientv3.Client
	reads   []clientv3.OpOption
	history labtest.History[request, string]
}

func newRegister(t *testing.T, members []*labtest.Node, reads ...clientv3.OpOption) *register {
	r := &register{clients: map[string]*clientv3.Client{}, reads: reads}
	for _, member := range members {
		r.clients[member.Name] = connect(t, member)
	}
	return r
}

func (r *register) write(at *labtest.Node) error { return r.do(at, request{Write: rand.Text()}) }

func (r *register) read(at *labtest.Node) error { return r.do(at, request{}) }

func (r *register) do(at *labtest.Node, in request) error {
	ctx, cancel := context.WithTimeout(context.Background(), 1500*time.Millisecond)
	defer cancel()
	_, err := r.history.Do(at, in, func() (string, error) {
		if in.Write != "" {
			_, err := r.clients[at.Name].Put(ctx, "key", in.Write)
			return "", err
		}
		got, err := r.clients[at.Name].Get(ctx, "key", r.reads...)
		if err != nil || len(got.Kvs) == 0 {
			return "", err
		}
		return string(got.Kvs[0].Value), nil
	})
	return err
}

// use writes and reads at a member until ctx ends. Its errors are in the history.
func (r *register) use(ctx context.Context, at *labtest.Node) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		_ = r.write(at)
		_ = r.read(at)
	}
}

// linearizable asks porcupine whether one copy of the key could have given all the answers.
func (r *register) linearizable() bool {
	calls, seen := r.history.Operations(), map[string]bool{}
	for _, op := range calls {
		seen[op.Output] = true
	}
	var history []porcupine.Operation
	for _, op := range calls {
		// A failed write may have taken effect, which matters only if its value was read.
		if op.Err == nil || op.Input.Write != "" && seen[op.Input.Write] {
			history = append(history, porcupine.Operation{ClientId: op.ClientID, Input: op.Input, Output: op.Output, Call: op.Call, Return: op.Return})
		}
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, output any) (bool, any) {
			if written := input.(request).Write; written != "" {
				return true, written
			}
			return output == state, state
		},
	}, history)
}
