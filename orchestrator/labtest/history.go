package labtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// Record calls a client's operation, and adds it to the run as one of this node's, so that the
// report shows it beside the faults. It returns the operation's error.
func (n *Node) Record(verb string, operation func() error) error {
	op := n.begin(verb, "")
	err := operation()
	n.end(op, err)
	return err
}

func (n *Node) begin(verb, detail string) record.Op {
	return record.Op{Do: verb, Start: n.lab.Now().Seconds(), Source: n.Name, Detail: detail}
}

// end records an operation. Unless it has an outcome, it is lost if it timed out and failed on any other error.
func (n *Node) end(op record.Op, err error) {
	outcome := record.Success
	if err != nil {
		outcome = record.Failed
		if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
			outcome = record.Lost
		}
		if op.Detail != "" {
			op.Detail += ": "
		}
		op.Detail += err.Error()
	}
	op.End, op.Outcome = n.lab.Now().Seconds(), cmp.Or(op.Outcome, outcome)
	n.lab.Record(op)
}

// Never is the Return of an operation that failed: for all that its client knows, it may yet take effect.
const Never = math.MaxInt64

// Operation is one call in a History. Its first five fields are those of a porcupine.Operation.
type Operation[In, Out any] struct {
	ClientID     int // the nodes of a history are numbered from 0, as they first appear
	Input        In
	Output       Out
	Call, Return int64 // nanoseconds since the history's first call, on one monotonic clock

	Node string
	Err  error
}

// History gathers clients' operations for a checker of linearizability, and records them in the run.
// The zero value is empty, and it is safe for concurrent use.
type History[In, Out any] struct {
	mu         sync.Mutex
	began      time.Time
	clients    map[string]int
	operations []*Operation[In, Out]
}

// ErrPending is the Err of an operation that has not returned.
var ErrPending = errors.New("the operation has not returned")

// Do calls an operation of the client at a node, and returns what that does.
func (h *History[In, Out]) Do(client *Node, input In, operation func() (Out, error)) (Out, error) {
	entry, op := h.call(client, input), client.begin("call", fmt.Sprintf("%+v", input))
	output, err := operation()
	h.mu.Lock()
	if entry.Output, entry.Err = output, err; err == nil {
		entry.Return = int64(time.Since(h.began))
		op.Detail += fmt.Sprintf(": %+v", output)
	}
	h.mu.Unlock()
	client.end(op, err)
	return output, err
}

func (h *History[In, Out]) call(client *Node, input In) *Operation[In, Out] {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients == nil {
		h.began, h.clients = time.Now(), map[string]int{}
	}
	if _, known := h.clients[client.Name]; !known {
		h.clients[client.Name] = len(h.clients)
	}
	entry := &Operation[In, Out]{
		ClientID: h.clients[client.Name], Input: input, Call: int64(time.Since(h.began)), Return: Never,
		Node: client.Name, Err: ErrPending,
	}
	h.operations = append(h.operations, entry)
	return entry
}

// Operations returns the calls so far, in the order in which they began. Those that failed, or are
// still going, have an Err and return Never. Keep such writes in what is checked, and leave out such reads.
func (h *History[In, Out]) Operations() []Operation[In, Out] {
	h.mu.Lock()
	defer h.mu.Unlock()
	operations := make([]Operation[In, Out], len(h.operations))
	for i, entry := range h.operations {
		operations[i] = *entry
	}
	return operations
}
