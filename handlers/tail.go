package handlers

import (
	"net/http"
	"time"

	"weir/handlers/httpx"
	"weir/internal/broker"
	"weir/internal/stream"
	"weir/internal/token"
)

const (
	// keepAlive is below the idle limits of common proxies.
	keepAlive = 15 * time.Second
	tailLimit = 500
)

// tail sends messages as Server-Sent Events. It reads a page only when the last
// has been written, so a slow reader holds one page and delays nobody.
func (a *api) tail(c *httpx.Call) error {
	start := stream.Latest
	if c.Query.Has("group") {
		start = stream.Earliest
	}
	read, messages := a.readOf(c, start)
	read.Limit, messages.oneLine = tailLimit, true
	if id := c.Header.Get("Last-Event-ID"); id != "" {
		if read.Cursor = a.openCursor(id); read.Cursor == nil {
			pos, err := stream.ParsePosition(id)
			if read.After = &pos; err != nil {
				c.Query.Check(stream.Errorf(stream.InvalidCursor, "Last-Event-ID is not the id of an event or a message; send it as it came, or leave it out"))
			}
		}
	}
	if c.Query.Err != nil {
		return c.Query.Err
	}

	ctx, unbind := c.Grant.Bind(c.Context())
	defer unbind()
	page, err := a.Read(ctx, c.Ref(), read)
	if err != nil {
		return err
	}
	h := c.W.Header()
	h.Set("Content-Type", "text/event-stream")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Accel-Buffering", "no")

	// From here on a failure just ends the response. The client reconnects with
	// its last id, and is told then what is wrong.
	ref := broker.Ref{Name: c.Stream, ID: page.Stream}
	for read.Wait = keepAlive; err == nil; page, err = a.Read(ctx, ref, read) {
		written := c.Method != http.MethodHead && httpx.Emit(c.W, func(o *httpx.Out) { a.writeEvents(o, page, messages) })
		if page.Close(); !written || ctx.Err() != nil || a.Draining() {
			break
		}
		read.Cursor = &page.Cursor
	}
	return nil
}

func (a *api) writeEvents(o *httpx.Out, page *broker.Page, messages *messageWriter) {
	if page.Len() == 0 {
		// An id with no data raises no event, and lets a client that has had no
		// message yet resume without a gap.
		o.Put(": keep-alive\nid: " + a.Signer.Seal(token.Cursor, page.Cursor.Format) + "\n\n")
	}
	for seg, offset := range page.All() {
		o.Put("id: ")
		o.B = stream.Position{Stream: page.Stream, Partition: seg.Partition, Offset: offset}.AppendID(o.B)
		o.Put("\ndata: ")
		messages.message(o, page.Stream, seg, offset)
		o.Put("\n\n")
	}
	messages.record = stream.Record{} // It would hold its segment for as long as the stream is quiet.
}
