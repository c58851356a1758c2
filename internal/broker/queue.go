package broker

import (
	"slices"
	"sync"
)

const (
	maxFlushBytes = 4 << 20
	// From overlapBytes on, packing and sending take long enough that a second
	// flush does them while the first commits. Less is better off sharing the next.
	overlapBytes = 128 << 10
	maxFlushers  = 2
)

// queue holds the requests that arrive while a stream's earlier flushes run.
type queue struct {
	mu       sync.Mutex
	requests []*request
	size     int
	flushers int
}

// due reports whether a flush should start while so many others run.
func (q *queue) due(others int) bool {
	return len(q.requests) > 0 && (others == 0 || others < maxFlushers && q.size >= overlapBytes)
}

// push reports whether the caller must flush, until take returns nil.
func (q *queue) push(req *request) (lead bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.requests, q.size = append(q.requests, req), q.size+req.size
	if lead = q.due(q.flushers); lead {
		q.flushers++
	}
	return lead
}

// take returns the requests of the caller's next flush, or nil if it is to stop.
func (q *queue) take() []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	if others := q.flushers - 1; !q.due(others) {
		q.flushers--
		return nil
	}
	n, size := 1, q.requests[0].size
	for ; n < len(q.requests) && size+q.requests[n].size <= maxFlushBytes; n++ {
		size += q.requests[n].size
	}
	taken := slices.Clone(q.requests[:n])
	q.requests, q.size = slices.Delete(q.requests, 0, n), q.size-size
	return taken
}

// lead makes the first flush on the caller's goroutine, which saves a lone
// publish two hand-overs, and leaves the rest of the queue to another.
func (b *Broker) lead(f *feed) {
	first := f.queue.take()
	if first == nil {
		return
	}
	defer func() {
		if requests := f.queue.take(); requests != nil {
			go func() {
				for ; requests != nil; requests = f.queue.take() {
					b.flush(f, requests)
				}
			}()
		}
	}()
	b.flush(f, first)
}
