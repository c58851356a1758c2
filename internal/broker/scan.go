package broker

import (
	"cmp"
	"container/heap"
	"context"
	"math"

	"weir/internal/budget"
	"weir/internal/group"
	"weir/internal/stream"
	"weir/repository"
)

const (
	// A reply may pin this much outside the budget, so that slow readers of
	// large replies cannot starve small ones.
	freeReplyBytes = 256 << 10
	// A filter or maxValue lets a small reply pin many segments: it stops at this much.
	maxPinned = stream.MaxPartitions * stream.SegmentBytes
)

// scan is the one way that messages are read. It merges spans of partitions in
// the order of (time, partition, offset).
type scan struct {
	head     *stream.Head
	budget   *budget.Budget
	filters  []*stream.Filter
	limit    int
	backward bool
	// whole takes all that the limit allows, whatever its size.
	whole bool
	// maxValue, if positive, is the most that a message counts towards the reply's size.
	maxValue int
	// maxPassed bounds the bytes that the filters turn down.
	maxPassed int

	broker  *Broker
	batch   Batch
	cursors []*cursor // that have more to give; a heap
	fanOut  int
	step    int64
	record  stream.Record // that the filters last saw

	size, pinned, passed int
}

// cursor is a scan's place in one partition.
type cursor struct {
	partition int
	next      int64 // the offset to look at
	left      int64
	// first and count describe what was taken.
	first int64
	count int
	// ahead starts with the segment that holds next, once that is known.
	ahead []repository.SegmentInfo
}

// run reads spans, and returns a cursor for each. It returns ErrStale if
// messages have been removed since the head was read.
func (s *scan) run(ctx context.Context, b *Broker, spans []group.Span) (Batch, []cursor, error) {
	s.broker, s.batch, s.step = b, Batch{Stream: s.head.Stream, lease: s.budget.Lease()}, 1
	if s.backward {
		s.step = -1
	}
	all := make([]cursor, len(spans))
	for i, span := range spans {
		all[i] = cursor{partition: span.Partition, next: span.From, left: max(0, span.To-span.From)}
		if s.backward {
			all[i].next = span.To - 1
		}
		if all[i].left > 0 {
			s.cursors = append(s.cursors, &all[i])
		}
	}
	s.fanOut = len(s.cursors)
	if err := s.merge(ctx); err != nil {
		s.batch.Close()
		return Batch{}, nil, err
	}
	s.batch.lease.TryResize(s.pinned - freeReplyBytes)
	return s.batch, all, nil
}

func (s *scan) merge(ctx context.Context) error {
	if err := s.locate(ctx, s.cursors); err != nil {
		return err
	}
	for heap.Init(s); len(s.cursors) > 0; {
		c := s.cursors[0]
		if more, err := s.take(ctx, c); err != nil || !more {
			return err
		}
		if c.ahead = c.ahead[1:]; c.left == 0 {
			heap.Pop(s)
		} else if s.full() && len(s.filters) == 0 {
			return nil
		} else if err := s.locate(ctx, s.cursors[:1]); err != nil {
			return err
		} else {
			heap.Fix(s, 0)
		}
	}
	return nil
}

func (s *scan) full() bool { return s.batch.count >= s.limit }

// fits reports whether the reply has room for one more message of that size.
func (s *scan) fits(size int) bool {
	return !s.full() && (s.whole || s.batch.count == 0 || s.size+s.weigh(size) <= stream.MaxReplyBytes)
}

func (s *scan) weigh(size int) int {
	const envelope = 160 // of JSON around each message
	return envelope + min(size, cmp.Or(s.maxValue, math.MaxInt))
}

// take goes through the segment in front of c, and reports whether the scan
// goes on. A full reply still passes over what the filters turn down, so that
// it knows whether there is more.
func (s *scan) take(ctx context.Context, c *cursor) (bool, error) {
	front := c.ahead[0]
	if s.passed > s.maxPassed || s.full() && s.passed > maxPassedByStep || front.Segment == nil && !s.fits(front.Size) {
		return false, nil
	}
	if pin := s.pinned + front.Size - freeReplyBytes; s.batch.count == 0 || s.whole {
		if err := s.batch.lease.Resize(ctx, pin); err != nil {
			return false, err
		}
	} else if pin > maxPinned || !s.batch.lease.TryResize(pin) {
		return false, nil
	}
	if front.Segment == nil {
		c.ahead = nil
		if err := s.fetch(ctx, []*cursor{c}, 1, 1, math.MaxInt32); err != nil {
			return false, err
		}
	}

	seg, pinned := c.ahead[0].Segment, false
	for ; c.left > 0 && seg.First() <= c.next && c.next < seg.End; c.next, c.left = c.next+s.step, c.left-1 {
		size := seg.SizeOf(c.next)
		if !s.match(seg, c.next) {
			s.passed += size
			continue
		}
		if !s.fits(size) {
			return false, nil
		}
		if !pinned {
			s.pinned, pinned = s.pinned+seg.Size(), true
		}
		if c.count == 0 {
			c.first = c.next
		}
		c.count++
		s.size += s.weigh(size)
		s.batch.add(seg, c.next, s.step)
	}
	return true, nil
}

func (s *scan) match(seg *stream.Segment, offset int64) bool {
	if len(s.filters) == 0 {
		return true
	}
	seg.Load(&s.record, offset)
	for _, f := range s.filters {
		if !f.Match(&s.record) {
			return false
		}
	}
	return true
}

// filtered adds a filter to the scan, unless it selects all.
func (s *scan) filtered(f *stream.Filter) *scan {
	if !f.IsZero() {
		s.filters = append(s.filters, f)
	}
	return s
}

// A scan is the heap of its cursors.

func (s *scan) Len() int      { return len(s.cursors) }
func (s *scan) Swap(i, j int) { s.cursors[i], s.cursors[j] = s.cursors[j], s.cursors[i] }
func (s *scan) Push(c any)    { s.cursors = append(s.cursors, c.(*cursor)) }

func (s *scan) Pop() any {
	last := s.cursors[len(s.cursors)-1]
	s.cursors = s.cursors[:len(s.cursors)-1]
	return last
}

func (s *scan) Less(i, j int) bool {
	a, b := s.cursors[i], s.cursors[j]
	return cmp.Or(cmp.Compare(a.ahead[0].Time, b.ahead[0].Time), cmp.Compare(a.partition, b.partition))*int(s.step) < 0
}
