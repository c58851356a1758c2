package broker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"weir/internal/stream"
)

// topic is something that has changed: a group or, if that is "", a stream's messages.
type topic struct {
	stream stream.ID
	group  string
}

// everyone, as a topic's group, stands for a change to the stream itself.
const everyone = "*"

// waiter is a poll or read that may wait. It is registered before it reads, so
// that it misses no change.
type waiter struct {
	topic
	woken chan struct{}
	sight // guarded by the hub
}

// sight is what a waiter saw when it last looked.
type sight struct {
	waiting     bool
	head, state int64 // the versions of the head and the group
	// blocked is set if another member holds messages back, and standby if new
	// messages cannot be for this one.
	blocked, standby bool
}

// hub wakes waiters, and collects what other gateways should hear of.
type hub struct {
	id   string       // of this gateway
	open atomic.Int64 // waiters

	mu      sync.Mutex
	waiters map[topic]map[*waiter]struct{}
	// hints are collected until peersUntil: a gateway that is alone sends none.
	peersUntil time.Time
	hints      map[topic]struct{}
	hinted     chan struct{}
	answered   time.Time // a greeting
	listening  bool
}

func newHub() *hub {
	return &hub{id: stream.NewID().String(), waiters: map[topic]map[*waiter]struct{}{}, hints: map[topic]struct{}{}, hinted: make(chan struct{}, 1)}
}

// topics are those that a waiter is filed under.
func (w *waiter) topics() []topic {
	if w.group == "" {
		return []topic{w.topic}
	}
	return []topic{w.topic, {stream: w.stream}}
}

func (h *hub) watch(t topic) *waiter {
	w := &waiter{topic: t, woken: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open.Add(1)
	for _, t := range w.topics() {
		if h.waiters[t] == nil {
			h.waiters[t] = map[*waiter]struct{}{}
		}
		h.waiters[t][w] = struct{}{}
	}
	return w
}

func (h *hub) unwatch(w *waiter) {
	if w == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open.Add(-1)
	for _, t := range w.topics() {
		if delete(h.waiters[t], w); len(h.waiters[t]) == 0 {
			delete(h.waiters, t)
		}
	}
}

// saw records what a waiter is about to wait on.
func (h *hub) saw(w *waiter, s sight) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// If it has been woken meanwhile, it is about to look again.
	if len(w.woken) == 0 {
		w.sight = s
		w.waiting = true
	}
}

// announce wakes a topic's waiters, but for except, on every gateway.
func (h *hub) announce(t topic, except *waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wakeLocked(t, except)
	if time.Now().Before(h.peersUntil) {
		h.hints[t] = struct{}{}
		signal(h.hinted)
	}
}

func (h *hub) wakeLocked(t topic, except *waiter) {
	all := t.group == everyone
	if all {
		t.group = ""
	}
	for w := range h.waiters[t] {
		if w != except && (all || t.group != "" || !w.standby) {
			w.wake()
		}
	}
}

func (w *waiter) wake() {
	w.sight = sight{}
	signal(w.woken)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// wait reports whether w was woken before the deadline. It is an error only if ctx ends.
func (b *Broker) wait(ctx context.Context, w *waiter, deadline time.Time) (bool, error) {
	left := time.Until(deadline)
	if left <= 0 {
		return false, nil
	}
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case <-w.woken:
		return true, nil
	case <-timer.C:
	case <-b.draining:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	w.sight = sight{}
	return false, nil
}

// Waiters is the number of polls and reads that are open.
func (b *Broker) Waiters() int { return int(b.hub.open.Load()) }
