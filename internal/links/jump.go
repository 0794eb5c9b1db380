package links

import (
	"encoding/binary"
	"math/bits"
)

// Most tags, such as span and div, have nothing to do with links. The scanner
// jumps over them, to the next place where a tag that matters may start.

// worthAStop has the first two bytes of everything that the scanner must not jump over:
// the tags that the collector looks at, those that hold text, comments and CDATA.
var worthAStop = func() (table [1 << 10]bool) {
	for _, start := range []string{
		"a ", "a\t", "a\n", "a\f", "a\r", "a/", "a>", "area", "base", "frame", "iframe", "meta", "template", "svg", "math",
		"script", "style", "title", "textarea", "noembed", "noframes", "xmp", "plaintext", "!--", "![CDATA[",
	} {
		table[pairIndex(start[0], start[1])] = true
	}
	return table
}()

// pairIndex keeps five bits of each byte, so it ignores letter case. Other pairs
// share an index too, which only causes a needless stop.
func pairIndex(a, b byte) int { return int(a&31)<<5 | int(b&31) }

// nextStop returns the first "<" from position i that is worth a stop. If there is
// none, it returns a position near the end of the page.
func nextStop(page []byte, i int) int {
	const size = 64
	for ; len(page)-i >= size+2; i += size {
		block := (*[size + 2]byte)(page[i:])
		found := openers(block[0:]) | openers(block[8:])<<8 | openers(block[16:])<<16 | openers(block[24:])<<24 |
			openers(block[32:])<<32 | openers(block[40:])<<40 | openers(block[48:])<<48 | openers(block[56:])<<56
		for ; found != 0; found &= found - 1 {
			if at := bits.TrailingZeros64(found) % size; worthAStop[pairIndex(block[at+1], block[at+2])] {
				return i + at
			}
		}
	}
	return i
}

// openers returns eight bits, which say which of the first eight bytes are "<".
// It has no branch, because tags come too irregularly for a processor to predict.
func openers(b []byte) uint64 {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := binary.LittleEndian.Uint64(b) ^ '<'*ones // Each "<" is now zero.
	x = ^(x&low7 + low7 | x | low7)               // Each zero is now 0x80, and all else is zero.
	return x * 0x0002040810204081 >> 56           // This moves the eight high bits side by side.
}
