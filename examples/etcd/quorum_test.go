package etcd_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/proofbox/proofbox/orchestrator/labtest"
)

// quorumRTT is the round trip within which a majority, the leader included, can answer the leader.
func quorumRTT(leader *labtest.Node, members []*labtest.Node) time.Duration {
	var trips []time.Duration
	for _, member := range members {
		trips = append(trips, leader.RTT(member))
	}
	slices.Sort(trips)
	return trips[len(trips)/2]
}

func TestWriteTakesTheQuorumsRoundTrip(t *testing.T) {
	lab := startCluster(t)
	members := lab.Nodes("etcd")
	key := newRegister(t, members)
	for _, member := range members {
		client, predicted := key.clients[member.Name], quorumRTT(member, members)
		// A busy machine adds time of its own, so a round that misses is measured again.
		eventually(t, "writes led by "+member.Name, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			if err := promote(ctx, client, key.clients[leader(lab, "etcd").Name]); err != nil {
				return err
			}
			took, err := medianWrite(ctx, client)
			if err != nil {
				return err
			}
			t.Logf("%s: predicted %v, measured %v", member.Site, predicted.Round(100*time.Microsecond), took.Round(100*time.Microsecond))
			if (took - predicted).Abs() > predicted/10 {
				return fmt.Errorf("the median is %v, and the quorum is %v away", took, predicted)
			}
			return nil
		})
	}
}

func promote(ctx context.Context, member, leader *clientv3.Client) error {
	status, err := member.Status(ctx, member.Endpoints()[0])
	if err == nil {
		_, err = leader.MoveLeader(ctx, status.Header.MemberId)
	}
	return err
}

func medianWrite(ctx context.Context, client *clientv3.Client) (time.Duration, error) {
	times := make([]time.Duration, 9)
	for i := range times {
		began := time.Now()
		if _, err := client.Put(ctx, "key", "value"); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
