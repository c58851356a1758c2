package handlers

import (
	"fmt"
	"testing"

	"weir/handlers/httpx"
	"weir/internal/stream"
)

func BenchmarkMessage(b *testing.B) {
	for _, keyed := range []bool{false, true} {
		b.Run(fmt.Sprint("keyed=", keyed), func(b *testing.B) {
			messages := make([]*stream.Message, 200)
			for i := range messages {
				messages[i] = &stream.Message{ContentType: "application/json", Value: fmt.Appendf(nil, `"%0250d"`, i)}
				if keyed {
					messages[i].Key = fmt.Appendf(nil, "customer-%d", i)
				}
			}
			seg := stream.NewSegment(messages)
			seg.End, seg.Time = 1_000_000, 1e15
			w, id := messageWriter{attempt: func(int, int64) int { return 1 }}, stream.NewID()
			var o httpx.Out
			for offset := seg.First(); b.Loop(); offset++ {
				if offset == seg.End {
					offset, o.B = seg.First(), o.B[:0]
				}
				w.message(&o, id, seg, offset)
			}
		})
	}
}
