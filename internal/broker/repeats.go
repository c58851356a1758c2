package broker

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"weir/internal/stream"
	"weir/repository"
)

// recentClaims holds fingerprints of the latest de-duplication ids that this
// gateway was sent. It can be wrong either way, which costs only time.
type recentClaims [1 << 18]atomic.Uint32

// see records an id, and reports whether it was there.
func (r *recentClaims) see(in stream.ID, id repository.ClaimID) bool {
	hash := binary.LittleEndian.Uint64(id[:]) ^ uint64(in)
	fingerprint := uint32(hash >> 32)
	return r[hash%uint64(len(r))].Swap(fingerprint) == fingerprint
}

// lookUpRepeats looks up the ids that make a request look like a retry. Left to
// the append to find, one repeat has a whole flush planned and sent twice.
func (b *Broker) lookUpRepeats(ctx context.Context, f *feed, req *request) (map[repository.ClaimID]repository.Claim, error) {
	var seen []repository.ClaimID
	if req.claim != nil && b.recent.see(f.id, *req.claim) {
		seen = append(seen, *req.claim)
	}
	for i := range req.messages {
		if dedupID := req.messages[i].DedupID; dedupID != "" {
			if id := claimID(messageClaim, dedupID); b.recent.see(f.id, id) {
				seen = append(seen, id)
			}
		}
	}
	if seen == nil {
		return nil, nil
	}
	return b.store.Claims(ctx, f.id, seen)
}
