package kademlia

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/proofbox/proofbox/node/control"
)

var someKey = control.Hash([]byte("a record"))

// TestEachDefenceIsNeeded plays each weak point of go-libp2p-kad-dht twice: the node must come
// through as it is, and must lose with that defence off.
func TestEachDefenceIsNeeded(t *testing.T) {
	const size = 500
	for _, c := range []struct {
		name, weakness, options string
		play                    func(*testing.T, *stage) (loss string)
	}{
		{"every put fails", "count_failed_puts", `"assume_size": 500`, func(t *testing.T, s *stage) string {
			s.introduce(s.cast).script = func(_ peer, r *request, a *answer) *answer {
				if r.Do == doPut {
					return nil
				}
				return a
			}
			if done, _ := s.provide(t, someKey, "optimistic"); done.Error == "" {
				return "it reported success with no holder"
			}
			return ""
		}},
		{"most of the closest refuse", "count_failed_puts", `"assume_size": 500`, func(t *testing.T, s *stage) string {
			refusing, accepted := s.closest(someKey)[:12], 0
			s.introduce(s.cast).script = func(p peer, r *request, a *answer) *answer {
				for _, refuser := range refusing {
					a.Accepted = a.Accepted && p != refuser
				}
				if r.Do == doPut && a.Accepted && len(s.events) == 0 {
					accepted++
				}
				return a
			}
			if s.provide(t, someKey, "optimistic"); accepted < 15 {
				return fmt.Sprintf("it returned with %d puts accepted", accepted)
			}
			return ""
		}},
		{"few peers are known", "pad_short_list", `"assume_size": 500`, func(t *testing.T, s *stage) string {
			far := s.closest(someKey)[60:63]
			s.introduce(far).provide(t, someKey, "optimistic")
			if n := s.holding(far); n > 0 {
				return fmt.Sprintf("it put on %d peers that are far from the key", n)
			}
			return ""
		}},
		{"one answer invents close peers", "trust_hearsay", `"assume_size": 500`, func(t *testing.T, s *stage) string {
			known := s.closest(someKey)[100:130]
			s.introduce(known).script = func(p peer, r *request, a *answer) *answer {
				for i := range a.Peers {
					if p == known[0] {
						a.Peers[i] = peer{control.ID{r.Key[0], uint64(i)}, control.Addr(1e6 + i)}
					}
				}
				return a
			}
			s.provide(t, someKey, "optimistic")
			if n := s.holding(s.closest(someKey)[:20]); n < 20 {
				return fmt.Sprintf("%d of the 20 closest hold the record", n)
			}
			return ""
		}},
		{"known peers fall silent", "wait_for_silent", `"assume_size": 500`, func(t *testing.T, s *stage) string {
			s.introduce(s.cast).silence(s.closest(someKey)[:7]...)
			if done, _ := s.provide(t, someKey, "optimistic"); done.Took > time.Second || len(s.holders) < 20 {
				return fmt.Sprintf("it returned after %v, and left %d holders", done.Took, len(s.holders))
			}
			return ""
		}},
		{"a third cannot be reached", "count_unreachable", `"k": 20`, func(_ *testing.T, s *stage) string {
			s.introduce(s.cast).hush().silence(s.cast[:size/3]...)
			for range 10 {
				s.node.refresh()
				s.run(time.Minute)
			}
			if live := float64(size - size/3); math.Abs(s.node.networkSize()/live-1) > 0.2 {
				return fmt.Sprintf("it estimates %.0f of %.0f live nodes", s.node.networkSize(), live)
			}
			return ""
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if loss := c.play(t, newStage(t, size, c.options)); loss != "" {
				t.Errorf("defended: %s", loss)
			}
			loss := c.play(t, newStage(t, size, fmt.Sprintf(`%s, "weaknesses": [%q]`, c.options, c.weakness)))
			if loss == "" {
				t.Errorf("with %s it should have lost", c.weakness)
			}
			t.Logf("with %s %s", c.weakness, loss)
		})
	}
}
