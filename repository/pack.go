package repository

import (
	"sync"

	"weir/internal/stream"
)

// packed is the stored forms of segments, end to end. Its user releases it.
type packed struct{ bytes []byte }

var packs = sync.Pool{New: func() any { return new(packed) }}

func (p *packed) release() {
	p.bytes = p.bytes[:0]
	packs.Put(p)
}

// pack encodes segments of about size bytes in all, and fills in their lengths.
// It halves a large job: a publisher that keeps its order has one request in
// flight, and would otherwise wait on one core while the rest idle.
func pack(segments []*stream.Segment, lengths []int32, size int) *packed {
	const halveFrom = 512 << 10
	if half := len(segments) / 2; half > 0 && size >= halveFrom {
		other := make(chan *packed)
		go func() { other <- pack(segments[half:], lengths[half:], size/2) }()
		first, second := pack(segments[:half], lengths[:half], size/2), <-other
		defer second.release()
		first.bytes = append(first.bytes, second.bytes...)
		return first
	}
	p := packs.Get().(*packed)
	for i, seg := range segments {
		start := len(p.bytes)
		p.bytes = seg.AppendEncoded(p.bytes)
		lengths[i] = int32(len(p.bytes) - start)
	}
	return p
}
