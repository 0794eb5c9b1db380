package links

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// cssRefs returns the references of a style sheet or a style attribute: url(), @import
// and image-set().
func cssRefs(source []byte) (refs []Ref) {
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
		switch kind {
		case css.ErrorToken:
			return refs
		case css.AtKeywordToken:
			atRule = strings.ToLower(string(token))
		case css.SemicolonToken, css.LeftBraceToken:
			atRule = ""
		case css.FunctionToken, css.LeftParenthesisToken:
			parens++
			if bytes.HasSuffix(bytes.ToLower(token), []byte("image-set(")) {
				imageSetsAt = parens
			}
		case css.RightParenthesisToken:
			parens = max(parens-1, 0)
			if parens < imageSetsAt {
				imageSetsAt = -1
			}
		case css.URLToken:
			if atRule != "@namespace" {
				_, inner, _ := strings.Cut(strings.TrimSuffix(string(token), ")"), "(")
				refs = append(refs, Ref{unquoteCSS(strings.Trim(inner, htmlSpace)), Asset, start, end})
			}
		case css.StringToken:
			isImported := atRule == "@import" && parens == 0
			if isImported || parens == imageSetsAt {
				refs = append(refs, Ref{unquoteCSS(string(token)), Asset, start, end})
			}
		}
	}
}

// unquoteCSS removes the quotes, if any, and the backslash escapes of s.
func unquoteCSS(s string) []byte {
	if strings.HasPrefix(s, `"`) || strings.HasPrefix(s, "'") {
		s = strings.TrimSuffix(s[1:], s[:1])
	}
	var out bytes.Buffer
	for {
		before, after, escaped := strings.Cut(s, `\`)
		out.WriteString(before)
		if !escaped || after == "" {
			return out.Bytes()
		}
		// An escape is up to six hex digits and a space, or else any one character.
		head := after[:min(len(after), 6)]
		digits := len(head) - len(strings.TrimLeft(head, "0123456789abcdefABCDEF"))
		if code, err := strconv.ParseInt(after[:digits], 16, 32); err == nil {
			out.WriteRune(rune(code))
			s = after[digits:]
			if s != "" && class[s[0]]&space != 0 {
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
