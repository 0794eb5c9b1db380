package links

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// CSSRefs yields the references of a style sheet or style attribute: url(),
// @import and image-set(). Each spans a whole token, for which url("…") may stand.
func CSSRefs(source []byte) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		// Given spare capacity, the lexer would write its end mark there.
		lexer := css.NewLexer(parse.NewInputBytes(slices.Clip(source)))
		var (
			atRule      string // The rule, such as "@import", whose first line we are in.
			parens      int
			imageSetsAt = -1 // The value of parens inside the open image-set().
		)
		for end := 0; ; {
			kind, token := lexer.Next()
			start := end
			end += len(token)
			ref := ""
			switch kind {
			case css.ErrorToken:
				return
			case css.AtKeywordToken:
				atRule = strings.ToLower(string(token))
			case css.SemicolonToken, css.LeftBraceToken:
				atRule = ""
			case css.FunctionToken, css.LeftParenthesisToken:
				if parens++; bytes.HasSuffix(bytes.ToLower(token), []byte("image-set(")) {
					imageSetsAt = parens
				}
			case css.RightParenthesisToken:
				if parens = max(parens-1, 0); parens < imageSetsAt {
					imageSetsAt = -1
				}
			case css.URLToken:
				if atRule != "@namespace" {
					_, inner, _ := strings.Cut(strings.TrimSuffix(string(token), ")"), "(")
					ref = unquoteCSS(strings.Trim(inner, htmlSpace))
				}
			case css.StringToken:
				if atRule == "@import" && parens == 0 || parens == imageSetsAt {
					ref = unquoteCSS(string(token))
				}
			}
			if ref != "" && !yield(Ref{ref, start, end}) {
				return
			}
		}
	}
}

// unquoteCSS removes the quotes, if any, and the backslash escapes of s.
func unquoteCSS(s string) string {
	if strings.HasPrefix(s, `"`) || strings.HasPrefix(s, "'") {
		s = strings.TrimSuffix(s[1:], s[:1])
	}
	var out strings.Builder
	for {
		before, after, escaped := strings.Cut(s, `\`)
		out.WriteString(before)
		if !escaped || after == "" {
			return out.String()
		}
		head := after[:min(len(after), 6)]
		digits := len(head) - len(strings.TrimLeft(head, "0123456789abcdefABCDEF"))
		if code, err := strconv.ParseInt(after[:digits], 16, 32); err == nil {
			out.WriteRune(rune(code))
			if s = after[digits:]; s != "" && class[s[0]]&space != 0 {
				s = s[1:]
			}
			continue
		}
		if after[0] != '\n' {
			out.WriteByte(after[0])
		}
		s = after[1:]
	}
}
