package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// marksWork reports whether marks such as ** around n would be read as emphasis.
// CommonMark takes them for text if they have punctuation on the inside and a letter
// on the outside. That is common in languages that put no spaces between words.
func marksWork(n *html.Node) bool {
	if n.FirstChild == nil {
		return true
	}
	opens := !isPunctuation(firstRune(n.FirstChild)) || !isPartOfWord(lastRune(n.PrevSibling))
	closes := !isPunctuation(lastRune(n.LastChild)) || !isPartOfWord(firstRune(n.NextSibling))
	return opens && closes
}

// firstRune returns the first character that is written for a node of the simplified
// tree. For an element that is a mark, for which "*" stands. For nil it is a space.
func firstRune(n *html.Node) rune { return edgeRune(n, utf8.DecodeRuneInString) }

// lastRune is like firstRune, for the other end.
func lastRune(n *html.Node) rune { return edgeRune(n, utf8.DecodeLastRuneInString) }

func edgeRune(n *html.Node, decode func(string) (rune, int)) rune {
	switch {
	case n == nil || n.DataAtom == atom.Br || isBlock(n):
		return ' '
	case n.Type == html.TextNode:
		r, _ := decode(n.Data)
		return r
	}
	return '*'
}

// isPunctuation follows CommonMark, which counts symbols too.
func isPunctuation(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) }

func isPartOfWord(r rune) bool { return !unicode.IsSpace(r) && !isPunctuation(r) }

// inTags puts each line of content in an HTML element, since none can cross a paragraph.
func inTags(name, content string) string {
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		if text := strings.TrimSpace(line); text != "" {
			lines[i] = strings.Replace(line, text, "<"+name+">"+text+"</"+name+">", 1)
		}
	}
	return strings.Join(lines, "\n")
}
