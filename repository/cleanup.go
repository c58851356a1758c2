package repository

import (
	"context"

	"github.com/jackc/pgx/v5"

	"weir/internal/stream"
)

// tombstoneLife is how long a deleted stream's name and id are remembered.
const tombstoneLife = 90 * stream.Day

// Overgrown returns the streams that hold something past a cap, or past their
// retention if they have a group.
func (s *Store) Overgrown(ctx context.Context) ([]stream.ID, error) {
	// Citus pushes this down only while the partitions are unnested in a select list.
	return list(ctx, s, pgx.RowTo[stream.ID], `
		select distinct p.stream_id from (
			select stream_id, bytes > nullif(max_bytes, 0) as over,
			       least(nullif(max_age, '0'), case when groups > 0 then retention end) as life,
			       generate_subscripts(firsts, 1) - 1 as partition, unnest(firsts) as first
			from weir.heads where bytes > 0
		) p
		where p.over or (select s.time from weir.segments s
		                 where s.stream_id = p.stream_id and s.partition = p.partition::smallint and s.end_offset > p.first
		                 order by s.end_offset limit 1) < weir.micros(now() - p.life)`)
}

// Rewinds returns the count that a Trim must name. Read it before anything
// that the trim is planned from.
func (s *Store) Rewinds(ctx context.Context, id stream.ID) (int64, error) {
	counts, err := list(ctx, s, pgx.RowTo[int64], `select rewinds from `+oneHead, id)
	return only(counts, err, ErrStale)
}

// Trim moves the start of a stream's partitions forward.
type Trim struct {
	Head    *stream.Head
	Rewinds int64
	First   []int64
	Bytes   int64
	// Cut, if not nil, replaces the segment that First falls inside.
	Cut *stream.Segment
}

// Trim removes messages, or returns ErrStale if a cursor may have been put
// before them since the trim was planned.
func (s *Store) Trim(ctx context.Context, t Trim) error {
	id := t.Head.Stream
	return s.InTx(ctx, func(tx *Store) error {
		err := tx.write(ctx, func(b *pgx.Batch) {
			for p, first := range t.First {
				if first > t.Head.First[p] {
					b.Queue(`delete from weir.segments where stream_id = $1 and partition = $2 and end_offset > $3 and end_offset <= $4`,
						id, p, t.Head.First[p], first)
				}
			}
			if c := t.Cut; c != nil {
				b.Queue(`update weir.segments set size = $4, body = $5 where stream_id = $1 and partition = $2 and end_offset = $3`,
					id, c.Partition, c.End, c.Size(), c.AppendEncoded(nil))
			}
		})
		if err != nil {
			return err
		}
		// The head comes last, so that publishers wait for the commit alone.
		return stale(tx.exec(ctx, `
			update weir.heads set firsts = $4, bytes = bytes - $5 where stream_id = $1 and rewinds = $2 and firsts = $3`,
			id, t.Rewinds, t.Head.First, t.First, t.Bytes))
	})
}

// ExpiredClaims returns, for each stream that has some, the time before which
// its de-duplication ids are forgotten.
func (s *Store) ExpiredClaims(ctx context.Context) ([]ClaimCutoff, error) {
	return list(ctx, s, pgx.RowToStructByPos[ClaimCutoff], `
		select h.stream_id, weir.micros(now() - h.dedup_window) from weir.heads h
		where (select min(c.time) from weir.claims c where c.stream_id = h.stream_id and c.time > 0)
		      < weir.micros(now() - h.dedup_window)`)
}

// ClaimCutoff names a stream's claims from before a time.
type ClaimCutoff struct {
	Stream stream.ID
	Before stream.Time
}

// DeleteClaims removes up to limit claims, and returns how many.
func (s *Store) DeleteClaims(ctx context.Context, cutoff ClaimCutoff, limit int) (int64, error) {
	return s.exec(ctx, `
		delete from weir.claims where stream_id = $1 and id = any(array(
			select id from weir.claims where stream_id = $1 and time > 0 and time < $2 order by time limit $3 for update skip locked))`,
		cutoff.Stream, cutoff.Before, limit)
}

// Unpurged returns the deleted streams that may still have data, and forgets
// those that were deleted long ago.
func (s *Store) Unpurged(ctx context.Context) ([]stream.ID, error) {
	if _, err := s.exec(ctx, `delete from weir.streams where purged and deleted_at < now() - $1::interval`, tombstoneLife); err != nil {
		return nil, err
	}
	return list(ctx, s, pgx.RowTo[stream.ID], `select id from weir.streams where deleted_at is not null and not purged`)
}

// Purge removes a bounded part of a deleted stream's data: about limit rows of
// each kind, and at most about maxBytes. It reports whether that was the last.
func (s *Store) Purge(ctx context.Context, id stream.ID, limit int, maxBytes int64) (done bool, err error) {
	claims, err := s.DeleteClaims(ctx, ClaimCutoff{Stream: id, Before: stream.Time(stream.Latest)}, limit)
	if err != nil {
		return false, err
	}
	segments, err := s.exec(ctx, `
		with page as (
			select partition, end_offset, sum(size) over (order by partition, end_offset) - size as before
			from (select partition, end_offset, size from weir.segments where stream_id = $1
			      order by partition, end_offset limit $2) oldest
		), last as (
			select partition, max(end_offset) as end_offset from page where before < $3::bigint
			group by partition order by partition limit 1
		)
		delete from weir.segments
		where stream_id = $1 and partition = (select partition from last) and end_offset <= (select end_offset from last)`,
		id, limit, maxBytes)
	if err != nil || claims+segments > 0 {
		return false, err
	}
	return true, s.write(ctx, func(b *pgx.Batch) {
		b.Queue(`delete from weir.groups where stream_id = $1`, id)
		b.Queue(`delete from weir.hooks where stream_id = $1`, id)
		b.Queue(`update weir.streams set purged = true where id = $1`, id)
	})
}
