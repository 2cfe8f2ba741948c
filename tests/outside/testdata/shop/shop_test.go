package shop

import (
	"os"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/labtest"
)

func TestPartition(t *testing.T) {
	lab := labtest.New(t)
	lab.Add(labtest.Group{Name: "server", Go: "./server", Ready: labtest.Ready{Port: 80}})
	lab.Add(labtest.Group{Name: "client", Sites: []string{"Tokyo"}})
	lab.Start()
	client := lab.Node("client").HTTPClient()
	client.Timeout = 3 * time.Second
	if _, err := client.Head("http://server/"); err != nil {
		t.Fatal(err)
	}
	lab.Partition("server", "client")
	if _, err := client.Head("http://server/"); !os.IsTimeout(err) {
		t.Fatalf("across the partition: %v", err)
	}
}
