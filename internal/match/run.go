package match

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// A run describes every match of a pattern such as \d{3}-\d{4}, which has no
// literal worth a search: so many bytes in a row, at least, from an alphabet.
type run struct {
	alphabet [256]bool
	length   int
}

// bestRun returns the longest run that re, or one part of it, requires.
func bestRun(re *syntax.Regexp) *run {
	best := &run{}
	length := best.add(re)
	fitsMostText := best.alphabet[' '] && best.alphabet['e']
	if !fitsMostText {
		best.length = length
		return best
	}
	if re.Op == syntax.OpConcat || re.Op == syntax.OpCapture {
		for _, sub := range re.Sub {
			if r := bestRun(sub); r.length > best.length {
				best = r
			}
		}
	}
	return best
}

// add puts what re can match into the alphabet, and returns its least length.
func (r *run) add(re *syntax.Regexp) (length int) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, c := range re.Rune {
			r.addRange(c, c)
			for f := unicode.SimpleFold(c); f != c && re.Flags&syntax.FoldCase != 0; f = unicode.SimpleFold(f) {
				r.addRange(f, f)
			}
		}
		return len(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			r.addRange(re.Rune[i], re.Rune[i+1])
		}
		return 1
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		r.addRange(0, unicode.MaxRune)
		return 1
	}
	for i, sub := range re.Sub {
		n := r.add(sub)
		if re.Op == syntax.OpAlternate && i > 0 {
			length = min(length, n)
		} else {
			length += n
		}
	}
	return length * leastRepeats(re)
}

func (r *run) addRange(lo, hi rune) {
	if hi >= utf8.RuneSelf { // Allow every byte that a longer character can have.
		lo = min(lo, utf8.RuneSelf)
		hi = 0xFF
	}
	for c := lo; c <= hi; c++ {
		r.alphabet[c] = true
	}
}

// index returns where the first such run starts, or -1. It tests each window
// from its end, so one stray byte lets it skip the whole window.
func (r *run) index(text []byte) int {
	for start := 0; start+r.length <= len(text); {
		i := start + r.length - 1
		for i >= start && r.alphabet[text[i]] {
			i--
		}
		if i < start {
			return start
		}
		start = i + 1
	}
	return -1
}
