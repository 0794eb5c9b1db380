package match

import (
	"bytes"
	"cmp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxNeedles bounds the passes over a page.
const maxNeedles = 32

// A needle is something that is quick to search for.
type needle struct {
	text []byte
	fold bool // The text is lower-case ASCII, and stands for any letter case.
	run  *run // If it is set, it is searched for in place of text.
}

func (n needle) index(haystack []byte) int {
	if n.run != nil {
		return n.run.index(haystack)
	}
	return bytes.Index(haystack, n.text)
}

// needlesFor returns needles of which every match of re holds one, or nil.
func needlesFor(re *syntax.Regexp) []needle {
	const rareEnough = 3 // A literal of this many bytes is worth a search.
	literals := required(re)
	if r := bestRun(re); shortest(literals) < min(rareEnough, r.length) {
		return []needle{{run: r}}
	}
	return literals
}

// required returns literals of which every match of re holds one, or nil.
func required(re *syntax.Regexp) (needles []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		text := []byte(string(re.Rune))
		if re.Flags&syntax.FoldCase == 0 {
			return []needle{{text: text}}
		}
		if slices.Max(re.Rune) < utf8.RuneSelf {
			return []needle{{text: lowerASCII(text), fold: true}}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if leastRepeats(re) > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if n := required(sub); shortest(n) > shortest(needles) {
				needles = n
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			n := required(sub)
			needles = append(needles, n...)
			if n == nil || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
}

// leastRepeats returns how often a match of re must match what is inside it.
func leastRepeats(re *syntax.Regexp) int {
	// To a POSIX expression, "a+?" is an optional "a+".
	lazy := re.Flags&syntax.NonGreedy != 0
	switch {
	case re.Op == syntax.OpStar, re.Op == syntax.OpQuest, lazy && (re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat):
		return 0
	case re.Op == syntax.OpRepeat:
		return re.Min
	}
	return 1
}

func shortest(needles []needle) int {
	if len(needles) == 0 {
		return 0
	}
	return len(slices.MinFunc(needles, func(a, b needle) int { return cmp.Compare(len(a.text), len(b.text)) }).text)
}

// staysInLine reports whether re can neither match a line feed nor tell a
// line's ends from the text's.
func staysInLine(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return false
	case syntax.OpLiteral:
		return !slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		for r := range slices.Chunk(re.Rune, 2) {
			if r[0] <= '\n' && '\n' <= r[1] {
				return false
			}
		}
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !staysInLine(sub) })
}
