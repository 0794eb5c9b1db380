package match_test

import (
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/match"
)

func FuzzAgreesWithRegexp(f *testing.F) {
	const text = "hello world\nHELLO me@a.test, you@a.test\n\nfoo\nbar kit\r\nend"
	for _, pattern := range []string{
		`hello (\w+)`, `(?i)hello \w+`, `\w+@a\.test`, `foo\sbar`, `^foo`, `(?m)^foo$`, `end$`, `\bbar|me\b|you`, `x*`,
		`(?i)kit`, `(?s)foo.*end`, `[^ ]+\.test`, `(zz)+?`, `(zz){0,2}o`, `(?i)É`, `\w+\s+([A-Z]{4}).`, `[A-Z]{5}\b`, `[a-z]{2}@\w`, `(?i)[k]\w{2}`, `[a-f]{2}\s[a-f]`, `\pL{3}|[x-z]o`, `o{2}?\b`,
	} {
		f.Add(pattern, text)
		f.Add(pattern, "\u212Ait é")
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		for _, compile := range []func(string) (*regexp.Regexp, error){regexp.Compile, regexp.CompilePOSIX} {
			if re, err := compile(pattern); err == nil && utf8.ValidString(text) {
				require.Equal(t, re.FindAllStringSubmatch(text, -1), slices.Collect(match.New(re).All([]byte(text))))
			}
		}
	})
}
