package labtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// Node is one node of a lab that is up.
type Node struct {
	Name string
	Addr netip.Addr
	Site string

	owner  *Lab
	lab    *orchestrator.Lab
	number int
}

var errSimulated = errors.New("this needs a container, and the lab is simulated")

// Node finds a node by its name.
func (l *Lab) Node(name string) *Node {
	l.t.Helper()
	number, err := l.up().Node(name)
	if err != nil {
		l.t.Fatal(err)
	}
	return l.node(number)
}

// Nodes returns the nodes with which a group starts, in order.
func (l *Lab) Nodes(group string) (nodes []*Node) {
	l.t.Helper()
	p := l.up().Plan()
	index, err := p.GroupNamed(group)
	if err != nil {
		l.t.Fatal(err)
	}
	for number := range p.Nodes {
		if n := &p.Nodes[number]; n.GroupIndex == index && n.Number <= p.Group(number).Size() {
			nodes = append(nodes, l.node(number))
		}
	}
	return nodes
}

func (l *Lab) node(number int) *Node {
	lab := l.run.lab.Load()
	n := &lab.Plan().Nodes[number]
	return &Node{Name: n.Name, Addr: n.Addr, Site: n.Site, owner: l, lab: lab, number: number}
}

func (n *Node) String() string { return n.Name }

// RTT is the round trip to another node that the model gives, faults and jitter aside.
func (n *Node) RTT(to *Node) time.Duration {
	world := n.lab.Plan().World
	return world.Delay(n.number, to.number) + world.Delay(to.number, n.number)
}

func (n *Node) containers() (runtime.Containers, error) {
	if c := n.lab.Containers(); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%s: %w", n.Name, errSimulated)
}

// ExitError is a command's exit status, other than 0.
type ExitError struct {
	Status int
	Stderr string
}

func (e *ExitError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", e.Status, e.Stderr))
}

// Exec runs a command in the node, with no shell and no templates, and returns its standard output.
// If it exits with a status other than 0, the error wraps an [*ExitError].
func (n *Node) Exec(ctx context.Context, command ...string) (string, error) {
	c, err := n.containers()
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	status, err := c.Exec(ctx, n.number, command, runtime.Stdio{Out: &stdout, Err: &stderr})
	if err == nil && status != 0 {
		err = &ExitError{status, stderr.String()}
	}
	if err != nil {
		err = fmt.Errorf("%s: %q: %w", n.Name, command, err)
	}
	return stdout.String(), err
}

// Logs returns the node's output over all its lives, each line after its time.
func (n *Node) Logs() string {
	n.owner.t.Helper()
	var logs strings.Builder
	if err := n.writeLogs(context.Background(), &logs); err != nil {
		n.owner.t.Fatal(err)
	}
	return logs.String()
}

func (n *Node) writeLogs(ctx context.Context, w io.Writer) error {
	c, err := n.containers()
	if err != nil {
		return err
	}
	return c.Logs(ctx, n.number, false, w)
}

// Capture writes the node's packets to NAME.pcap in the run folder, from now until the test ends or
// stop is called. Stop returns the file's path.
func (n *Node) Capture() (stop func() string) {
	t := n.owner.t
	t.Helper()
	c, err := n.containers()
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(filepath.Join(n.lab.Dir(), n.Name+".pcap"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	pcap, ended := &firstWrite{Writer: file, begun: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(ended)
		if err := errors.Join(c.Capture(ctx, n.number, pcap), file.Close()); err != nil {
			t.Errorf("capturing at %s: %v", n.Name, err)
		}
	}()
	stop = func() string {
		cancel()
		<-ended
		return file.Name()
	}
	t.Cleanup(func() { stop() })
	select {
	case <-pcap.begun: // the header is written once packets are being taken
	case <-ended:
		t.FailNow()
	}
	return stop
}

// firstWrite closes begun when it is first written to.
type firstWrite struct {
	io.Writer
	begun   chan struct{}
	written bool
}

func (w *firstWrite) Write(p []byte) (int, error) {
	if !w.written {
		w.written = true
		close(w.begun)
	}
	return w.Writer.Write(p)
}
