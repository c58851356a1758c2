package handlers

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"weir/handlers/httpx"
	"weir/internal/broker"
	"weir/internal/stream"
)

// places writes the fields that say where a message is.
type places struct {
	stamp httpx.Stamp
	// text is for time and for ten offsets from first. It spells the offset twice,
	// and lastDigits says where each ends.
	first      stream.Position
	time       stream.Time
	text       []byte
	lastDigits [2]int
}

// write opens a message's object. Mostly that differs from the one before in the offset's last digit alone.
func (p *places) write(o *httpx.Out, pos stream.Position, t stream.Time) {
	digit := pos.Offset % 10
	if pos.Offset -= digit; pos != p.first || t != p.time {
		b := pos.AppendID(append(slices.Grow(p.text[:0], 128), `{"id":"`...))
		p.lastDigits[0] = len(b) - 1
		b = strconv.AppendInt(append(b, `","partition":`...), int64(pos.Partition), 10)
		b = strconv.AppendInt(append(b, `,"offset":`...), pos.Offset, 10)
		p.lastDigits[1] = len(b) - 1
		p.first, p.time, p.text = pos, t, p.stamp.Append(append(b, `,"timestamp":`...), t)
	}
	start := len(o.B)
	o.B = append(o.B, p.text...)
	for _, i := range p.lastDigits {
		o.B[start+i] = '0' + byte(digit)
	}
}

// messageWriter writes messages as JSON by appending their stored bytes, so
// that no digit or field changes on the way.
type messageWriter struct {
	// encoding is the least that values are escaped: JSON, Text or Base64.
	encoding stream.Encoding
	maxValue int  // if positive, larger values are left out
	oneLine  bool // for Server-Sent Events
	attempt  func(partition int, offset int64) int

	places places
	// labels is what was written between the key and the value of labelled.
	labels   httpx.Out
	labelled stream.Record
}

func newMessageWriter(q *httpx.Query) *messageWriter {
	w := &messageWriter{maxValue: q.Int("maxValue", 0, 1, stream.MaxValueBytes)}
	switch q.Choice("encoding", "json", "text", "base64") {
	case "text":
		w.encoding = stream.Text
	case "base64":
		w.encoding = stream.Base64
	}
	return w
}

func (w *messageWriter) array(o *httpx.Out, batch *broker.Batch) {
	o.Put("[")
	separator := ""
	for seg, offset := range batch.All() {
		o.Put(separator)
		separator = ","
		w.message(o, batch.Stream, seg, offset)
	}
	o.Put("]")
}

func (w *messageWriter) message(o *httpx.Out, id stream.ID, seg *stream.Segment, offset int64) {
	rec := seg.At(offset)
	w.places.write(o, stream.Position{Stream: id, Partition: seg.Partition, Offset: offset}, seg.Time)
	switch {
	case rec.Key == nil:
		o.Put(`,"key":null`)
	case utf8.Valid(rec.Key):
		o.Put(`,"key":`)
		o.Text(rec.Key)
	default:
		o.Put(`,"keyEncoding":"base64","key":`)
		o.Base64(rec.Key)
	}
	w.value(o, rec)
	if w.attempt != nil {
		o.Put(`,"attempt":`)
		o.Int(int64(w.attempt(seg.Partition, offset)))
	}
	o.Put("}")
}

func (w *messageWriter) value(o *httpx.Out, rec *stream.Record) {
	encoding := max(rec.Encoding, w.encoding)
	if w.encoding == stream.Text && encoding == stream.Base64 && utf8.Valid(rec.Value) {
		encoding = stream.Text
	}
	w.label(o, rec, encoding)
	switch {
	case w.maxValue > 0 && len(rec.Value) > w.maxValue:
		o.Put(`null,"truncated":true,"size":`)
		o.Int(int64(len(rec.Value)))
	case encoding == stream.Base64:
		o.Base64(rec.Value)
	case encoding == stream.Text:
		o.Text(rec.Value)
	case w.oneLine:
		// In JSON a line break can only be white space between tokens.
		for line := range bytes.Lines(stream.TrimBOM(rec.Value)) {
			for part := range bytes.SplitSeq(bytes.TrimSpace(line), []byte("\r")) {
				o.Bytes(part)
			}
		}
	default:
		o.Bytes(stream.TrimBOM(rec.Value))
	}
}

// label writes a message's content type, headers and encoding, which are mostly its neighbour's.
func (w *messageWriter) label(o *httpx.Out, rec *stream.Record, encoding stream.Encoding) {
	if l := &w.labels; l.B == nil || encoding != w.labelled.Encoding || !rec.SameLabels(&w.labelled) {
		w.labelled, w.labelled.Encoding = *rec, encoding
		l.B = append(slices.Grow(l.B[:0], 128), `,"contentType":`...)
		l.Text(rec.ContentType)
		l.Put(`,"headers":{`)
		separator := ""
		for name, value := range rec.Headers() {
			l.Put(separator)
			separator = ","
			l.Text(name)
			l.Put(":")
			l.Text(value)
		}
		l.Put(`},"encoding":"`)
		l.Put(encoding.String())
		l.Put(`","value":`)
	}
	o.B = append(o.B, w.labels.B...)
}
