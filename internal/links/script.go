package links

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// maxScriptErrors ends the reading of text that is not JavaScript. The lexer reads
// the text again for each error, to find its line.
const maxScriptErrors = 32

// addImports adds the static imports of a module: the string in `import "x"`, and
// the string after `from` in an import or export statement.
func (c *collector) addImports(source []byte) {
	if !bytes.Contains(source, []byte("import")) && !bytes.Contains(source, []byte("export")) {
		return
	}
	// Given spare capacity, the lexer would write its end mark there.
	lexer := js.NewLexer(parse.NewInputBytes(slices.Clip(source)))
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
			if faults++; errors.Is(lexer.Err(), io.EOF) {
				return
			}
		case js.StringToken:
			if previous == js.ImportToken || previous == js.FromToken {
				c.addSpecifier(unquoteJS(token))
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

// addSpecifier adds what a module imports, unless it is a bare name such as "react".
func (c *collector) addSpecifier(specifier string) {
	for _, start := range []string{"/", "./", "../", "http:", "https:"} {
		if len(specifier) >= len(start) && strings.EqualFold(specifier[:len(start)], start) {
			c.addAsset(specifier)
		}
	}
}

// addImportMap adds the modules to which a page maps bare names.
func (c *collector) addImportMap(source []byte) {
	var importMap struct {
		Imports map[string]string
		Scopes  map[string]map[string]string
	}
	if json.Unmarshal(source, &importMap) != nil {
		return // A browser ignores a broken map too.
	}
	targets := slices.Collect(maps.Values(importMap.Imports))
	for _, scope := range importMap.Scopes {
		targets = slices.AppendSeq(targets, maps.Values(scope))
	}
	slices.Sort(targets)
	for _, target := range targets {
		if !strings.HasSuffix(target, "/") { // A folder is not a module.
			c.addSpecifier(target)
		}
	}
}
