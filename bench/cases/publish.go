package cases

import (
	"context"
	"time"

	"weir/bench/load"
)

// publishing measures the rate at which messages are acknowledged, and the disk that they take.
type publishing struct {
	door        door
	connections int
	// streams, if set, spreads the requests over that many.
	streams int
}

func (p publishing) run(ctx context.Context, t *trial) error {
	streams := []string{orders}
	if p.streams > 0 {
		streams = numbered(orders, t.scaled(p.streams))
	}
	if err := t.createStreams(ctx, partitions, streams...); err != nil {
		return err
	}
	empty, err := t.diskBytes(ctx)
	if err != nil {
		return err
	}
	var f flooding
	err = t.measure(ctx, func(ctx context.Context) error {
		if err := f.open(ctx, p, t.site, streams...); err != nil {
			return err
		}
		if err := f.run(ctx, t.Duration/warmUpShare); err != nil {
			return err
		}
		warm := f
		err := f.run(ctx, t.Duration)
		t.recordRate(rate, f.next-warm.next, f.elapsed-warm.elapsed)
		return err
	})
	if err != nil {
		return err
	}
	full, err := t.diskBytes(ctx)
	if err != nil {
		return err
	}
	t.record(disk, float64(full-empty)/float64(max(1, f.next)))
	return t.readBack(ctx, f.next, streams...)
}

// flooding is publishers that go on where they stopped.
type flooding struct {
	senders []load.Send
	batch   int
	next    int // the number after the last message sent
	elapsed time.Duration
}

func (f *flooding) open(ctx context.Context, p publishing, s *site, streams ...string) (err error) {
	f.batch = p.door.batch
	f.senders, err = p.door.openAll(ctx, s, p.connections, streams...)
	return err
}

func (f *flooding) run(ctx context.Context, d time.Duration) (err error) {
	began := time.Now()
	f.next, err = load.Flood(ctx, f.senders, f.next, f.batch, load.For(d))
	f.elapsed += time.Since(began)
	return err
}

// warmUpShare is how many times longer a measurement is than the warm-up before it.
const warmUpShare = 6

// fill publishes at least count messages to a stream, and returns how many.
func (s *site) fill(ctx context.Context, d door, stream string, count int) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	senders, err := d.openAll(ctx, s, 16, stream)
	if err != nil {
		return 0, err
	}
	return load.Flood(ctx, senders, 0, d.batch, load.Below(count))
}
