// Package match runs a regular expression over pages. Package regexp reads
// some tens of megabytes a second unless the pattern starts with a literal, so
// this one first looks for text that any match must contain.
package match

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
)

// A Pattern is safe for concurrent use.
type Pattern struct {
	re      *regexp.Regexp
	needles []needle // Every match holds one of these. It is nil if nothing is known.
	oneLine bool     // A line's matches do not depend on the other lines.
}

// New returns a Pattern that finds exactly what re finds.
func New(re *regexp.Regexp) *Pattern {
	p := &Pattern{re: re}
	// A POSIX expression may not parse this way. It is then run as it is.
	if tree, err := syntax.Parse(re.String(), syntax.Perl); err == nil {
		p.needles = needlesFor(tree)
		p.oneLine = staysInLine(tree)
	}
	return p
}

func (p *Pattern) String() string { return p.re.String() }

// All yields each match in valid UTF-8 text, followed by its groups.
func (p *Pattern) All(text []byte) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, part := range p.candidates(text) {
			for _, match := range p.re.FindAllSubmatch(part, -1) {
				groups := make([]string, len(match))
				for i, group := range match {
					groups[i] = string(group)
				}
				if !yield(groups) {
					return
				}
			}
		}
	}
}

// candidates returns the parts of text that may hold a match, in order.
func (p *Pattern) candidates(text []byte) [][]byte {
	whole := [][]byte{text}
	if p.needles == nil {
		return whole
	}
	var (
		lower  []byte
		starts []int
	)
	for _, n := range p.needles {
		haystack := text
		if n.fold {
			if lower == nil {
				// The Kelvin sign and the long s fold to ASCII letters.
				if bytes.ContainsRune(text, '\u212A') || bytes.ContainsRune(text, '\u017F') {
					return whole
				}
				lower = lowerASCII(text)
			}
			haystack = lower
		}
		for pos := 0; ; {
			i := n.index(haystack[pos:])
			if i < 0 {
				break
			}
			if !p.oneLine {
				return whole
			}
			starts = append(starts, bytes.LastIndexByte(text[:pos+i], '\n')+1)
			pos += i + len(firstLine(text[pos+i:]))
		}
	}
	slices.Sort(starts)
	var lines [][]byte
	for _, start := range slices.Compact(starts) {
		lines = append(lines, firstLine(text[start:]))
	}
	return lines
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

// lowerASCII keeps every offset, which bytes.ToLower does not.
func lowerASCII(text []byte) []byte {
	lower := make([]byte, len(text))
	for i, c := range text {
		var shift byte
		if c-'A' <= 'Z'-'A' {
			shift = 'a' - 'A'
		}
		lower[i] = c + shift
	}
	return lower
}
