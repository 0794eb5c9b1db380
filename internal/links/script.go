package links

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// maxScriptErrors ends the reading of text that is not JavaScript. The lexer reads
// the text again for each error, to find its line.
const maxScriptErrors = 32

// importRefs returns the static imports of a module: the string in `import "x"`, and
// the string after `from` in an import or export statement.
func importRefs(source []byte) (refs []Ref) {
	if !bytes.Contains(source, []byte("import")) && !bytes.Contains(source, []byte("export")) {
		return nil
	}
	input := parse.NewInputBytes(slices.Clip(source)) // Given spare capacity, it would write its end mark there.
	lexer := js.NewLexer(input)
	var (
		previous   = js.SemicolonToken
		conditions []bool // For each open parenthesis, it says whether "if" or the like came before.
	)
	for faults := 0; faults < maxScriptErrors; {
		kind, token := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && !endsValue(previous) {
			kind, token = lexer.RegExp()
		}
		switch kind {
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
			continue
		case js.ErrorToken:
			if errors.Is(lexer.Err(), io.EOF) {
				return refs
			}
			faults++
		case js.StringToken:
			if previous != js.ImportToken && previous != js.FromToken {
				break
			}
			if specifier := unquoteJS(token); isURLSpecifier(specifier) {
				end := input.Offset()
				refs = append(refs, Ref{[]byte(specifier), Module, end - len(token), end})
			}
		case js.OpenParenToken:
			conditions = append(conditions, previous == js.IfToken || previous == js.WhileToken || previous == js.ForToken)
		case js.CloseParenToken:
			if last := len(conditions) - 1; last >= 0 {
				if conditions[last] {
					kind = js.SemicolonToken // A statement starts here, as it does after a semicolon.
				}
				conditions = conditions[:last]
			}
		}
		if previous == js.DotToken && js.IsIdentifierName(kind) {
			kind = js.IdentifierToken // In "a.import", the word is only a name.
		}
		previous = kind
	}
	return refs
}

// endsValue reports whether a "/" after such a token divides. Otherwise it starts a
// regular expression. The lexer cannot tell these apart by itself.
func endsValue(kind js.TokenType) bool {
	switch kind {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.RegExpToken, js.TemplateToken, js.TemplateEndToken,
		js.IncrToken, js.DecrToken, js.PrivateIdentifierToken, js.ThisToken, js.NullToken, js.TrueToken, js.FalseToken:
		return true
	}
	return js.IsIdentifier(kind) || js.IsNumeric(kind)
}

func unquoteJS(literal []byte) string {
	inner := strings.NewReplacer(`\/`, "/", `\'`, "'").Replace(string(literal[1 : len(literal)-1]))
	if unquoted, err := strconv.Unquote(`"` + inner + `"`); err == nil {
		return unquoted
	}
	return inner
}

// isURLSpecifier reports whether what a module imports is a URL, and not a bare name such as "react".
func isURLSpecifier(specifier string) bool {
	return slices.ContainsFunc([]string{"/", "./", "../", "http:", "https:"}, func(start string) bool {
		return len(specifier) >= len(start) && strings.EqualFold(specifier[:len(start)], start)
	})
}
