package links

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Most tags, such as span and div, have nothing to do with links. The scanner
// jumps over them, to the next place where a tag that matters may start.
// Without that, a crawl of the Python manual, whose pages are mostly such tags,
// takes a sixth more CPU time. Plainer pages gain little.

// mayBearOnLinks rules out most tags by the first letter and the length of their name.
func mayBearOnLinks(name []byte) bool {
	n := len(name)
	switch name[0] | 0x20 {
	case 'a':
		return n == len("a") || n == len("area")
	case 'b', 'm':
		return n == len("base") // Meta and math are as long.
	case 's':
		return n == len("svg") || n == len("style") || n == len("script")
	case 'f', 'i', 'n', 'p', 't':
		return n >= len("frame") // This covers iframe, noembed, noframes, plaintext, title, template and textarea.
	case 'x':
		return n == len("xmp")
	}
	return false
}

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
		b := (*[size + 2]byte)(page[i:])
		found := equalBits(b[0:], '<') | equalBits(b[8:], '<')<<8 | equalBits(b[16:], '<')<<16 | equalBits(b[24:], '<')<<24 |
			equalBits(b[32:], '<')<<32 | equalBits(b[40:], '<')<<40 | equalBits(b[48:], '<')<<48 | equalBits(b[56:], '<')<<56
		for ; found != 0; found &= found - 1 {
			if at := bits.TrailingZeros64(found) % size; worthAStop[pairIndex(b[at+1], b[at+2])] {
				return i + at
			}
		}
	}
	return i
}

// equalBits returns eight bits, which say which of the first eight bytes are c.
// It has no branch, because tags come too irregularly for a processor to predict.
func equalBits(b []byte, c byte) uint64 {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := binary.LittleEndian.Uint64(b) ^ uint64(c)*ones // Each c is now zero.
	x = ^(x&low7 + low7 | x | low7)                     // Each zero is now 0x80, and all else is zero.
	return x * 0x0002040810204081 >> 56                 // This moves the eight high bits side by side.
}

// lastIndex is bytes.LastIndexByte, which looks at only one byte at a time.
func lastIndex(b []byte, c byte) int {
	end := len(b)
	for ; end >= 8; end -= 8 {
		if found := equalBits(b[end-8:end], c); found != 0 {
			return end - 8 + bits.Len64(found) - 1
		}
	}
	return bytes.LastIndexByte(b[:end], c)
}

// endsOutsideTags reports whether a piece of HTML surely ends between tags, and not
// inside one. It looks only at the end of the piece, and says no when in doubt. The
// piece must start between tags, and open no comment, CDATA section or element of text.
func endsOutsideTags(piece []byte) bool {
	end := lastIndex(piece, '>')
	if end < len(piece)-1 && bytes.IndexByte(piece[end+1:], '<') >= 0 {
		return false
	}
	if end < 0 {
		return true
	}
	// A ">" ends any open tag, unless it is in a quoted value.
	piece = piece[:end]
	if mayOpenValue(piece, lastIndex(piece, '"')) {
		return false
	}
	hasApostrophe := bytes.IndexByte(piece, '\'') >= 0 // Few have, and this search is the quicker.
	return !hasApostrophe || !mayOpenValue(piece, lastIndex(piece, '\''))
}

// mayOpenValue reports whether the quote at this place, which is -1 if there is none,
// follows an "=". Only then can it have opened an attribute's value.
func mayOpenValue(piece []byte, quote int) bool {
	i := quote - 1
	for i >= 0 && piece[i] <= ' ' {
		i--
	}
	return i >= 0 && piece[i] == '='
}
