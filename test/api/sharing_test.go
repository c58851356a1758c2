package api_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// settle polls as each consumer twice over, and returns what each then owns.
func (s *fixture) settle(consumers ...string) map[string][]int {
	s.t.Helper()
	owned := map[string][]int{}
	for _, name := range slices.Concat(consumers, consumers) {
		owned[name] = s.poll("consumer=" + name).Consumer.Partitions
		s = s.other
	}
	return owned
}

func TestSharing(t *testing.T) {
	run := bothWays(t)

	run("a third consumer of two partitions stands by until one leaves", func(t *testing.T, s *fixture) {
		s.create(2)
		s.createGroup(`{"ack":"manual","timeout":"1h"}`)
		owned := s.settle("a", "b", "c")
		require.Len(t, owned["a"], 1)
		require.Len(t, owned["b"], 1)
		s.publishTo(owned["a"][0], "a1", "a2", "a3")
		s.publishTo(owned["b"][0], "b1")

		assert.Equal(t, "standby", s.wantPoll("consumer=c").Consumer.State)
		s.wantNext(s.wantPoll("consumer=a&limit=1", "a1"), "a2")
		s.wantPoll("consumer=b", "b1")
		s.want(s.Poll(s.name, "unaffected", ""), "a1", "a2", "a3", "b1")

		s.leave("a")
		taken := s.other.wantPoll("consumer=c", "a2", "a3").Consumer
		assert.Equal(t, []any{"active", owned["a"]}, []any{taken.State, taken.Partitions})
	})

	for _, mode := range []string{"auto", "manual"} {
		run(mode+": a standby takes over the batch of a member that times out", func(t *testing.T, s *fixture) {
			s.publish("a")
			s.wantPoll("consumer=gone&timeout=1s&ack="+mode, "a")
			assert.Equal(t, 2, s.other.wantPoll("consumer=heir&wait=20s", "a").Messages[0].Attempt)
		})
	}

	run("shares are even and few partitions move", func(t *testing.T, s *fixture) {
		const partitions = 12
		s.create(partitions)
		var consumers []string
		before := map[string][]int{}
		for n := 1; n <= 5; n++ {
			consumers = append(consumers, fmt.Sprint("c", 9-n))
			after := s.settle(consumers...)
			var all []int
			for name, owned := range after {
				assert.Contains(t, []int{partitions / n, (partitions + n - 1) / n}, len(owned), "%v", after)
				if had, ok := before[name]; ok {
					assert.Subset(t, had, owned, "a join only takes partitions away from %s", name)
				}
				all = append(all, owned...)
			}
			assert.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, all)
			before = after
		}
		s.leave(consumers[0])
		for name, owned := range s.settle(consumers[1:]...) {
			assert.Len(t, owned, 3)
			assert.Subset(t, owned, before[name], "a leave only adds partitions")
		}
	})

	run("a newcomer takes idle partitions first", func(t *testing.T, s *fixture) {
		s.create(4)
		s.publishTo(0, "held")
		s.publishTo(3, "held")
		s.wantPoll("consumer=a&ack=manual", "held", "held")
		s.publishTo(1, "free")
		assert.Equal(t, []int{1, 2}, s.wantPoll("consumer=b", "free").Consumer.Partitions)
	})

	run("a join takes effect when the owner is never idle", func(t *testing.T, s *fixture) {
		s.create(2)
		for range 3 {
			s.batch(object{"value": "x", "encoding": "text", "partition": 0}, object{"value": "x", "encoding": "text", "partition": 1}).Want(200)
		}
		busy := s.wantPoll("consumer=a&ack=manual&limit=2", "x", "x")

		joined := s.other.wantPoll("consumer=b")
		require.Len(t, joined.Consumer.Partitions, 1)
		assert.Equal(t, "a", joined.BlockedBy, "the pending batch stays with its holder")

		moved := joined.Consumer.Partitions[0]
		for _, m := range s.wantNext(busy, "x", "x").Messages {
			assert.NotEqual(t, moved, m.Partition)
		}
		first := s.other.wantPoll("consumer=b", "x", "x").Messages[0]
		assert.Equal(t, []any{moved, int64(1), 1}, []any{first.Partition, first.Offset, first.Attempt})
	})

	run("an open long poll keeps a consumer live", func(t *testing.T, s *fixture) {
		s.create(1)
		waiting := s.longPoll("a", "timeout=2s")
		assert.Equal(t, "standby", s.other.wantPoll("consumer=b&timeout=1h&wait=3s").Consumer.State)
		s.publish("x")
		s.want(waiting().Batch(), "x")
	})

	run("a group takes 1,000 consumers", func(_ *testing.T, s *fixture) {
		s.createGroup(`{"timeout":"1h"}`)
		for i := range 1000 {
			s.poll(fmt.Sprint("consumer=c", i))
		}
		s.Get(s.groupPath+"/poll?consumer=extra").Problem(400, "consumers")
		s.leave("c7")
		s.poll("consumer=extra")
	})

	run("members spread over new partitions", func(t *testing.T, s *fixture) {
		s.create(1)
		assert.Empty(t, s.settle("a", "b")["b"])
		s.Put(s.path, `{"partitions":4}`).Want(200)
		owned := s.settle("a", "b")
		assert.Len(t, owned["b"], 2)
		assert.Contains(t, owned["a"], 0)
	})
}
