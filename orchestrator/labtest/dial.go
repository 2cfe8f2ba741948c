package labtest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// clientTimeout bounds an HTTPClient's requests. Across a partition they get no refusal, and would
// otherwise wait for minutes.
const clientTimeout = 10 * time.Second

// DialContext connects over "tcp" or "udp" from the node's place in the network, so that the
// connection lives under that node's delays and faults. The address may name a node: "db-1:5432".
// It has the signature of [net.Dialer.DialContext], which most clients take.
func (n *Node) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	c, err := n.containers()
	if err != nil {
		return nil, err
	}
	conn, err := c.Dial(ctx, n.number, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Source: name(n.Name), Addr: name(address), Err: cmp.Or(ctx.Err(), err)}
	}
	return conn, nil
}

// name is an address as the test gave it.
type name string

func (name) Network() string  { return "lab" }
func (n name) String() string { return string(n) }

// DialTCP is DialContext in the form that grpc.WithContextDialer and MySQL's driver take.
func (n *Node) DialTCP(ctx context.Context, address string) (net.Conn, error) {
	return n.DialContext(ctx, "tcp", address)
}

// Transport returns a new HTTP transport that dials from the node, and uses no proxy.
func (n *Node) Transport() *http.Transport {
	transport := &http.Transport{DialContext: n.DialContext, ForceAttemptHTTP2: true}
	n.owner.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// HTTPClient returns a new client at the node's place, with a Timeout of 10 s. It records each request
// in the run, up to the response's header; a status from 500 up counts as a failure.
func (n *Node) HTTPClient() *http.Client {
	return &http.Client{Transport: recorded{n.Transport(), n}, Timeout: clientTimeout}
}

type recorded struct {
	*http.Transport
	node *Node
}

func (r recorded) RoundTrip(request *http.Request) (*http.Response, error) {
	op := r.node.begin("http", request.Method+" "+request.URL.Redacted())
	response, err := r.Transport.RoundTrip(request)
	if err == nil {
		op.Detail += ": " + response.Status
		if response.StatusCode >= http.StatusInternalServerError {
			op.Outcome = record.Failed
		}
	}
	// A client's Timeout may reach its transport as a plain cancellation.
	if deadline, ok := request.Context().Deadline(); ok && err != nil && !time.Now().Before(deadline) {
		op.Outcome = record.Lost
	}
	r.node.end(op, err)
	return response, err
}
