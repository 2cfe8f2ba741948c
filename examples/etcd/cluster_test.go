// Package etcd_test tests etcd, unchanged, with its own client. docs/tutorial.md walks through it.
package etcd_test

import (
	"os/exec"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/proofbox/proofbox/orchestrator/labtest"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/tests/need"
)

var importImage = sync.OnceValues(func() ([]byte, error) {
	if exec.Command("docker", "image", "inspect", "proofbox-etcd").Run() == nil {
		return nil, nil
	}
	return exec.Command("./image.sh").CombinedOutput()
})

// image makes the image, unless the engine has it.
func image(t *testing.T) string {
	need.Docker(t)
	need.Program(t, "etcd")
	if out, err := importImage(); err != nil {
		t.Fatalf("image.sh: %v\n%s", err, out)
	}
	return "proofbox-etcd"
}

func startCluster(t *testing.T) *labtest.Lab {
	lab := labtest.New(t)
	lab.Topology.Tolerance = labtest.Second // on a shared CI machine, late packets need not end this test
	lab.Add(labtest.Group{
		Name:  "etcd",
		Count: new(5),
		Sites: []string{"Frankfurt", "New York", "San Jose", "Tokyo", "Singapore"},
		Image: image(t),
		Command: []string{
			"etcd", "--name={{.Name}}", "--data-dir=/data", "--pre-vote",
			"--listen-peer-urls=http://0.0.0.0:2380", "--initial-advertise-peer-urls=http://{{.Addr}}:2380",
			"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://{{.Addr}}:2379",
			`--initial-cluster={{.Members.List "{name}=http://{addr}:2380"}}`,
		},
		Volumes: []string{"/data"},
		Ready:   labtest.Ready{Log: "ready to serve client requests", Within: labtest.Minute},
	})
	lab.Start()
	return lab
}

// connect returns etcd's own client, at a member's place in the network.
func connect(t *testing.T, member *labtest.Node) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{
		Endpoints:   []string{member.Name + ":2379"},
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(member.DialTCP)},
		Logger:      zap.NewNop(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// leader waits until one of some members leads.
func leader(lab *labtest.Lab, among ...string) *labtest.Node {
	found := lab.Exec(step.Exec{
		Nodes:   among,
		Command: []string{"sh", "-c", "wget -qO- localhost:2379/metrics | grep -q '^etcd_server_is_leader 1'"},
		Pick:    true,
		Within:  labtest.Minute,
	})
	return lab.Node(found.Picked()[0][0])
}

// eventually retries, for at most a minute, until try succeeds.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}
