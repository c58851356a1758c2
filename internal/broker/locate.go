package broker

import (
	"context"
	"fmt"

	"weir/internal/stream"
	"weir/repository"
)

// A larger segment holds one message, and is fetched only when its turn comes.
const maxPrefetchSize = 2 * stream.SegmentBytes

// locate finds the segment in front of each cursor: in the cache, or else in
// one query that also reads ahead.
func (s *scan) locate(ctx context.Context, cursors []*cursor) error {
	if cursors = s.uncached(cursors); len(cursors) == 0 {
		return nil
	}
	// Groups that read the same backlog bunch up at the end of what is cached.
	// One fetches, and the others then need only what that did not bring.
	led := false
	_, err, _ := s.broker.fetches.Do(fmt.Sprint(s.history(), cursors[0].partition, cursors[0].next), func() (any, error) {
		led = true
		return nil, s.readAhead(ctx, cursors)
	})
	if led {
		return err
	}
	if cursors = s.uncached(cursors); len(cursors) == 0 {
		return nil
	}
	return s.readAhead(ctx, cursors)
}

func (s *scan) readAhead(ctx context.Context, cursors []*cursor) error {
	bytes := min(max(s.limit<<10, 64<<10, s.passed), 1<<20)
	return s.fetch(ctx, cursors, max(4, 512/s.fanOut), max(1, bytes/s.fanOut), maxPrefetchSize)
}

// uncached gives cursors their segments from the cache, and returns those that still lack one.
func (s *scan) uncached(cursors []*cursor) (missing []*cursor) {
	for _, c := range cursors {
		if len(c.ahead) > 0 {
			continue
		}
		if seg := s.broker.cache.get(s.history(), c.partition, c.next); seg != nil {
			c.ahead = []repository.SegmentInfo{{Partition: seg.Partition, End: seg.End, Time: seg.Time, Size: seg.Size(), Segment: seg}}
			s.broker.Stats.CacheHits.Add(1)
		} else {
			missing = append(missing, c)
		}
	}
	return missing
}

func (s *scan) fetch(ctx context.Context, cursors []*cursor, rows, bytes, maxSize int) error {
	q := repository.SegmentQuery{Stream: s.head.Stream, Backward: s.backward, Rows: rows, Bytes: bytes, MaxSize: maxSize}
	byPartition := make(map[int]*cursor, len(cursors))
	for _, c := range cursors {
		q.Partitions, q.Offsets = append(q.Partitions, int16(c.partition)), append(q.Offsets, c.next)
		byPartition[c.partition] = c
	}
	s.broker.Stats.CacheMisses.Add(int64(len(cursors)))
	infos, err := s.broker.store.Segments(ctx, q)
	if err != nil {
		return err
	}
	for _, info := range infos {
		c := byPartition[info.Partition]
		c.ahead = append(c.ahead, info)
		if info.Segment != nil {
			s.broker.cache.put(s.history(), info.Segment)
		}
	}
	// One query sees one moment, so only its first segment can have a gap before it.
	for _, c := range cursors {
		if len(c.ahead) == 0 {
			return repository.ErrStale
		}
		first := c.ahead[0].End - 1
		if seg := c.ahead[0].Segment; seg != nil {
			first = seg.First()
		}
		if first > c.next {
			return repository.ErrStale
		}
	}
	return nil
}

func (s *scan) history() history { return history{s.head.Stream, s.head.Epoch} }
