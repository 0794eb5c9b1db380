package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes s safe to show on one line. It spells out, as Go would, each
// character that could command a terminal, end a line, or reorder the text around it.
func Printable(s string) string { return EscapeControls(s, spell) }

// PrintableLines is like [Printable], but it keeps newlines and tabs.
func PrintableLines(s string) string {
	return EscapeControls(s, func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return spell(r)
	})
}

func spell(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

// EscapeControls is like [Printable], but escape does the spelling. Invalid UTF-8
// becomes U+FFFD, because its bytes may be controls too.
func EscapeControls(s string, escape func(rune) string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		isPlainASCII := ' ' <= r && r <= '~'
		if !isPlainASCII && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			b.WriteString(escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Inert keeps a site's text from acting on whatever shows it. Besides making it
// printable, it breaks up the two marks by which a GitHub runner finds commands in a log.
func Inert(s string) string {
	s = Printable(strings.ReplaceAll(s, "##[", `#\x23[`))
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		return strings.Replace(s, ":", `\x3a`, 1)
	}
	return s
}
