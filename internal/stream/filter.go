package stream

import (
	"bytes"
	"slices"
)

// Filter selects messages. The zero Filter selects all.
type Filter struct {
	Key       []byte // nil: any key, or none
	KeyPrefix string
	Headers   []HeaderFilter // all must match; sorted by name
}

// HeaderFilter matches a message whose header Name has one of Values.
type HeaderFilter struct {
	Name   string
	Values []string
}

// IsZero reports whether f selects all.
func (f *Filter) IsZero() bool { return f.Key == nil && f.KeyPrefix == "" && len(f.Headers) == 0 }

// Match reports whether f selects rec.
func (f *Filter) Match(rec *Record) bool {
	if f.Key != nil && (rec.Key == nil || !bytes.Equal(rec.Key, f.Key)) || !bytes.HasPrefix(rec.Key, []byte(f.KeyPrefix)) {
		return false
	}
	for _, h := range f.Headers {
		if !h.match(rec) {
			return false
		}
	}
	return true
}

func (h HeaderFilter) match(rec *Record) bool {
	for name, value := range rec.Headers() {
		if string(name) == h.Name {
			return slices.ContainsFunc(h.Values, func(v string) bool { return v == string(value) })
		}
	}
	return false
}
