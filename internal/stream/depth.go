package stream

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// MaxDepth is the deepest nesting that is embedded in a reply. Common parsers
// stop at 64 levels, and the reply itself takes some.
const MaxDepth = 60

// TooDeep reports whether JSON nests past MaxDepth.
func TooDeep(value []byte) bool {
	// Counting brackets is vectorised, and settles nearly every small message.
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxDepth {
		return false
	}
	depth, quotes := 0, 0
	for i := 0; i < len(value) && depth <= MaxDepth; i++ {
		// Only quotes matter up to the next bracket or backslash: count them a word at a time.
		for ; i+8 < len(value); i += 8 {
			word := binary.LittleEndian.Uint64(value[i:])
			found := between(word, '"', '"')
			if stops := between(word|0x20*eachByte, '{', '}'); stops != 0 { // Folding the case adds [, \ and ].
				quotes += bits.OnesCount64(found & (stops - 1) &^ stops)
				i += bits.TrailingZeros64(stops) / 8
				break
			}
			quotes += bits.OnesCount64(found)
		}
		switch c := value[i]; {
		case c == '"':
			quotes++
		case quotes%2 == 1:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}

const eachByte = 0x0101010101010101

// between returns the top bit of each byte of word that is from low to high, both ASCII.
func between(word, low, high uint64) uint64 {
	ascii := word & (0x7f * eachByte)
	return (ascii + (0x80-low)*eachByte) &^ (ascii + (0x7f-high)*eachByte) &^ word & (0x80 * eachByte)
}
