package api_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"weir/internal/weirtest"
)

// TestRandomOperations sends seeded random calls to either of two gateways, and
// holds what comes back to a group's promises: nothing is skipped, each key is
// first delivered in order, a partition has one holder, no healthy message is
// dead-lettered, and the group finishes once the faults stop.
func TestRandomOperations(t *testing.T) {
	run := bothWays(t)
	for seed := range uint64(4) {
		run(fmt.Sprint("seed ", seed), func(_ *testing.T, s *fixture) {
			w := newWorld(s, seed)
			for range 300 {
				w.step()
				w.checkCursors()
			}
			w.drain()
		})
	}
}

const (
	maxAttempts = 3
	// The group's timeout is an hour, so only this consumer's batches expire.
	brief = "brief"
	// This consumer alone polls as auto.
	automatic = "auto"
)

var members = []string{"a", "b", "c", automatic, brief}

// tracked is what the clients know of one message.
type tracked struct {
	weirtest.Message
	key      string
	sequence int  // within its key
	poison   bool // no consumer ever acknowledges it
	// settled: a client has acknowledged it, or it is a dead letter.
	settled bool
	// failures is the most that the group can hold against it.
	failures int
}

// delivery is a batch that a client was given.
type delivery struct {
	consumer, receipt string
	messages          []*tracked
	// released: it may no longer be pending. void: it acknowledges nothing.
	released, void bool
}

func (d *delivery) firstPoison() int {
	return slices.IndexFunc(d.messages, func(m *tracked) bool { return m.poison })
}

type world struct {
	*fixture
	random     *rand.Rand
	partitions int
	messages   map[string]*tracked // by id
	published  map[string]int      // by key
	delivered  map[string]int      // by key
	deliveries []*delivery
	last       map[string]*delivery // by consumer
	buried     int                  // dead letters seen
	history    []string
}

func newWorld(s *fixture, seed uint64) *world {
	w := &world{
		fixture: s, random: rand.New(rand.NewPCG(seed, 0)), partitions: 2,
		messages: map[string]*tracked{}, published: map[string]int{}, delivered: map[string]int{}, last: map[string]*delivery{},
	}
	s.create(w.partitions)
	s.createGroup(object{"ack": "manual", "timeout": "1h", "maxAttempts": maxAttempts})
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the last calls:\n%s", strings.Join(w.history[max(0, len(w.history)-40):], "\n"))
		}
	})
	return w
}

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf(format, args...))
}

func (d *delivery) String() string {
	var positions []string
	for _, m := range d.messages {
		positions = append(positions, fmt.Sprintf("%d/%d", m.Partition, m.Offset))
	}
	return fmt.Sprint(d.consumer, positions)
}

func (w *world) step() {
	w.fixture = w.via(w.random.IntN(2))
	consumer := members[w.random.IntN(len(members))]
	var recent *delivery
	if n := len(w.deliveries); n > 0 {
		recent = w.deliveries[n-1-w.random.IntN(min(n, 4))]
	}
	switch roll := w.random.IntN(100); {
	case roll < 15 || recent == nil && roll < 50:
		w.publishSome()
	case roll < 60 || recent == nil:
		w.pollAs(consumer)
	case roll < 88:
		w.finish(recent)
	case roll < 93:
		w.giveBack(recent, w.random.IntN(len(recent.messages)+1)-1)
	case roll < 98:
		w.depart(consumer)
	case roll < 99:
		w.rewind()
	default:
		w.partitions++
		w.note("grow to %d", w.partitions)
		w.Put(w.path, object{"partitions": w.partitions}).Want(http.StatusOK)
	}
}

func (w *world) publishSome() {
	var request []object
	var added []*tracked
	for range 1 + w.random.IntN(4) {
		m := &tracked{key: fmt.Sprint("k", w.random.IntN(8)), poison: (len(w.messages)+len(added))%13 == 5}
		m.sequence = w.published[m.key]
		w.published[m.key]++
		request, added = append(request, object{"key": m.key, "value": m.sequence}), append(added, m)
	}
	for i, position := range w.batch(request...).Batch().Messages {
		added[i].Message = position
		w.messages[position.ID] = added[i]
	}
}

// pollAs polls as a client would: acknowledging its last batch on the way if
// that was healthy, and now and then losing the reply and asking again.
func (w *world) pollAs(consumer string) *delivery {
	query := fmt.Sprintf("consumer=%s&limit=%d", consumer, 1+w.random.IntN(6))
	last, repeatable := w.last[consumer], false
	switch {
	case consumer == automatic:
		query += "&ack=auto"
	case consumer == brief:
		query += "&timeout=1s"
	case last != nil && last.firstPoison() < 0 && w.random.IntN(2) == 0:
		query += "&receipt=" + last.receipt
		w.acknowledged(last)
		repeatable = true
	}
	if consumer == automatic && last != nil {
		w.acknowledged(last)
	}

	batch := w.poll(query)
	if repeatable && len(batch.Messages) > 0 && w.random.IntN(3) == 0 {
		w.note("%s loses a reply", consumer)
		lost := batch.Messages
		batch = w.other.poll(query)
		require.Equal(w.t, ids(lost), ids(batch.Messages), "a repeat gets the same batch")
	}
	d := w.received(consumer, batch)
	if consumer == automatic && d != nil && d.firstPoison() >= 0 {
		w.finish(d)
	}
	return d
}

func ids(messages []weirtest.Message) (ids []string) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func (w *world) received(consumer string, batch weirtest.Batch) *delivery {
	d := &delivery{consumer: consumer, receipt: batch.Receipt, released: consumer == brief}
	for _, got := range batch.Messages {
		d.messages = append(d.messages, w.messages[got.ID])
	}
	w.note("poll -> %v", d)
	w.last[consumer] = nil
	if len(d.messages) == 0 {
		return nil
	}
	for _, m := range d.messages {
		require.LessOrEqual(w.t, m.sequence, w.delivered[m.key], "key %s is out of order", m.key)
		w.delivered[m.key] = max(w.delivered[m.key], m.sequence+1)
		for _, held := range w.deliveries {
			pending := func(h *tracked) bool { return h.Partition == m.Partition && !h.settled }
			require.False(w.t, !held.released && slices.ContainsFunc(held.messages, pending), "%v overlaps the pending %v", d, held)
		}
	}
	if consumer == brief && len(d.messages) == 1 {
		d.messages[0].failures++
	}
	w.deliveries, w.last[consumer] = append(w.deliveries, d), d
	return d
}

func (w *world) acknowledged(d *delivery) {
	if !d.void {
		w.note("acknowledge %v", d)
		d.released = true
		for _, m := range d.messages {
			m.settled = true
		}
	}
}

// finish ends a run, perhaps late or again: with an ack, or with a nack that
// may name the message at fault.
func (w *world) finish(d *delivery) {
	if at := d.firstPoison(); at >= 0 {
		w.giveBack(d, [2]int{at, -1}[w.random.IntN(2)])
		return
	}
	reply := w.Ack(w.name, "g", d.receipt)
	if reply.Status == http.StatusConflict {
		require.True(w.t, d.released, "the receipt of the pending %v was refused: %s", d, reply)
		return
	}
	reply.Want(http.StatusOK)
	w.acknowledged(d)
}

// giveBack nacks a batch, naming its message at, unless that is negative.
func (w *world) giveBack(d *delivery, at int) {
	if poison := d.firstPoison(); poison >= 0 {
		at = min(at, poison)
	}
	body := object{"receipt": d.receipt}
	if at >= 0 {
		body["id"] = d.messages[at].ID
	}
	reply := w.nack(body)
	w.note("nack %v at %d -> %d", d, at, reply.Status)
	if reply.Status != http.StatusConflict {
		reply.Want(http.StatusOK)
		require.False(w.t, d.void, "a void receipt was honoured")
		for _, m := range d.messages[:max(at, 0)] {
			m.settled = true
		}
		if at >= 0 || len(d.messages) == 1 {
			d.messages[max(at, 0)].failures++
		}
	}
	d.released, d.void = true, true
}

func (w *world) depart(consumer string) {
	w.note("%s leaves", consumer)
	if last := w.last[consumer]; consumer == automatic && last != nil {
		w.acknowledged(last)
	}
	w.leave(consumer)
	for _, d := range w.deliveries {
		d.released = d.released || d.consumer == consumer
	}
}

func (w *world) rewind() {
	partition := w.random.IntN(w.partitions)
	offset := max(0, w.offsets()[partition]-3)
	w.note("seek %d/%d", partition, offset)
	w.seek(object{"offsets": object{fmt.Sprint(partition): offset}}).Want(http.StatusOK)
	w.collectDeadLetters()
	for _, d := range w.deliveries {
		d.released, d.void = true, true
	}
	offsets := w.offsets()
	for _, m := range w.messages {
		m.settled = m.settled && m.Offset < offsets[m.Partition]
	}
}

func (w *world) collectDeadLetters() {
	for _, letter := range w.deadLetters().Messages[w.buried:] {
		m := w.messages[letter.Headers["weir-origin-id"]]
		require.GreaterOrEqual(w.t, m.failures, maxAttempts, "%d/%d was dead-lettered too soon", m.Partition, m.Offset)
		m.settled = true
		w.buried++
	}
}

// checkCursors requires that the group has passed only what is settled.
func (w *world) checkCursors() {
	offsets := w.offsets()
	for _, m := range w.messages {
		if m.Offset < offsets[m.Partition] && !m.settled {
			w.collectDeadLetters()
			require.True(w.t, m.settled, "%d/%d was skipped", m.Partition, m.Offset)
		}
	}
}

// drain leaves one well-behaved consumer, which must get to the end.
func (w *world) drain() {
	for _, consumer := range members {
		w.depart(consumer)
	}
	for polls := 0; ; polls++ {
		require.Less(w.t, polls, 10*len(w.messages), "no progress")
		d := w.pollAs("last")
		if d == nil {
			break
		}
		w.finish(d)
	}
	w.checkCursors()
	group := w.group()
	require.Zero(w.t, group.Lag+group.Pending, "the group stopped short: %+v", group)
	require.Positive(w.t, w.buried, "the seed never reached a dead letter")
}
