package broker

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"weir/internal/stream"
)

// history names a stream's offsets for good: within one, an offset never
// holds two different messages.
type history struct {
	stream stream.ID
	epoch  int64
}

// cache holds unpacked segments, and drops the oldest first. Readers move
// forward, so what came in longest ago is what the fewest still need.
type cache struct {
	mu       sync.RWMutex
	entries  *btree.BTreeG[*entry]
	oldest   *entry
	newest   *entry
	size     int
	capacity int
	waiters  *atomic.Int64
}

// room is the capacity, less what is lent to a crowd of waiters. They make a
// garbage collection slow, and without spare memory one would follow another.
func (c *cache) room() int {
	const loan = 6 << 10
	return max(c.capacity-loan*int(c.waiters.Load()), c.capacity/3)
}

type entry struct {
	history
	partition int
	end       int64
	segment   *stream.Segment
	newer     *entry
}

// cost is the memory that an entry holds: its segment, the index of that, and themselves.
func cost(seg *stream.Segment) int { return seg.Size() + 8*seg.Len() + 192 }

func newCache(capacity int, waiters *atomic.Int64) *cache {
	return &cache{capacity: capacity, waiters: waiters, entries: btree.NewBTreeGOptions(func(a, b *entry) bool {
		return cmp.Or(cmp.Compare(a.stream, b.stream), cmp.Compare(a.epoch, b.epoch),
			cmp.Compare(a.partition, b.partition), cmp.Compare(a.end, b.end)) < 0
	}, btree.Options{NoLocks: true})}
}

// get returns the segment that holds an offset, or nil.
func (c *cache) get(h history, partition int, offset int64) (seg *stream.Segment) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	c.entries.Ascend(&entry{history: h, partition: partition, end: offset + 1}, func(e *entry) bool {
		if e.history == h && e.partition == partition && e.segment.First() <= offset {
			seg = e.segment
		}
		return false
	})
	return seg
}

// put adds segments that are known to be committed.
func (c *cache) put(h history, segments ...*stream.Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, seg := range segments {
		// One huge message would push out what many readers want.
		if cost(seg) > c.capacity/8 {
			continue
		}
		e := &entry{history: h, partition: seg.Partition, end: seg.End, segment: seg}
		if known, replaced := c.entries.Set(e); replaced {
			c.entries.Set(known)
			continue
		}
		if c.oldest == nil {
			c.oldest = e
		} else {
			c.newest.newer = e
		}
		c.newest = e
		for c.size += cost(seg); c.size > c.room(); {
			c.dropOldest()
		}
	}
}

func (c *cache) dropOldest() {
	e := c.oldest
	c.entries.Delete(e)
	c.oldest, c.size = e.newer, c.size-cost(e.segment)
	// The tree may keep a stray pointer to e, which would hold every later segment.
	e.segment, e.newer = nil, nil
}

// CacheBytes is the memory that cached segments hold.
func (b *Broker) CacheBytes() int {
	b.cache.mu.RLock()
	defer b.cache.mu.RUnlock()
	return b.cache.size
}
