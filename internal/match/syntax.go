package match

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxNeedles bounds the passes over a page.
const maxNeedles = 32

type needle struct {
	text []byte
	fold bool // text is lower-case ASCII, and stands for any case
}

// required returns needles of which every match of re holds one, or nil.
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
	case syntax.OpCapture:
		return required(re.Sub[0])
	case syntax.OpPlus, syntax.OpRepeat:
		// To a POSIX expression, "a+?" is an optional "a+".
		if re.Flags&syntax.NonGreedy == 0 && (re.Op == syntax.OpPlus || re.Min > 0) {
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
			if needles = append(needles, n...); n == nil || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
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
