package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// appendText adds text to the end of parent. It joins neighbouring text itself,
// which takes the converter quadratic time.
func (s *simplifier) appendText(parent *html.Node, text string, at place) {
	needsSpace := s.seam.separates(s.lastText, text)
	s.seam = noSeam
	s.lastText = text
	if needsSpace {
		text = " " + text
	}
	if strings.TrimSpace(text) != "" {
		s.hasText = true
		s.startOfItem = false
	} else if !at.inCode && endsInBreak(parent, parent.LastChild) && strings.Trim(text, " \t\r\n") == "" {
		return // The converter would drop these spaces too, but more slowly.
	}
	if at.inTable && at.inCode { // Even in code, a bar would end the cell.
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if s.run == nil || parent.LastChild != s.run {
		s.run = textNode(text)
		s.runText.Reset()
		parent.AppendChild(s.run)
		return
	}
	if s.runText.Len() == 0 {
		s.runText.WriteString(s.run.Data)
	}
	s.runText.WriteString(text)
	s.run.Data = s.runText.String()
}

// A seam is a place where one inline element ends and the next begins, with nothing
// between them. A style sheet often sets the two apart, as with a date and an author.
// But editors also cut words in two like that.
type seam int

const (
	noSeam     seam = iota
	seamInText      // It may lie inside a word.
	seamInRow       // It lies between two named items, outside any sentence.
)

func seamBefore(n *html.Node) seam {
	previous := n.PrevSibling
	for previous != nil && previous.Type == html.CommentNode {
		previous = previous.PrevSibling
	}
	if previous == nil || !isInlineBox(previous) || !isInlineBox(n) {
		return noSeam
	}
	isInText := n.Parent.DataAtom == atom.P || isHeading(n.Parent) || isWords(previous.PrevSibling) || isWords(n.NextSibling)
	if isInText || isBareSpan(previous) || isBareSpan(n) {
		return seamInText
	}
	return seamInRow
}

// isInlineBox reports whether n is an inline element that holds an item of its own,
// unlike one that only gives its text a style.
func isInlineBox(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Span, atom.A, atom.Time, atom.Label, atom.Button, atom.Small, atom.Cite, atom.Data:
		return true
	case customElement:
		return n.Type == html.ElementNode && n.Namespace == ""
	}
	return false
}

func isBareSpan(n *html.Node) bool { return n.DataAtom == atom.Span && class(n) == "" }

// separates reports whether the texts on the two sides of the seam need a space.
func (s seam) separates(before, after string) bool {
	if s == noSeam {
		return false
	}
	last, size := utf8.DecodeLastRuneInString(before)
	if size == len(before) && unicode.IsLetter(last) {
		return false // It is a drop cap, or a word that is animated letter by letter.
	}
	if !isWordy(last) && !strings.ContainsRune(")!?%", last) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(after)
	if unicode.In(first, unicode.Upper, unicode.Digit, unicode.Sc) { // Sc holds the signs of currencies.
		return true
	}
	const maxItem = 30 // In bytes. A longer text is a sentence, whatever holds it.
	return s == seamInRow && unicode.IsLetter(first) && len(before) <= maxItem
}
