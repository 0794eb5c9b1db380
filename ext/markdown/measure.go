package markdown

import (
	"path"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A size says what an element holds, without the parts that are left out.
type size struct {
	text         int // Bytes of text that are not spaces.
	links        int // The part of text that is in links.
	comments     int // The part of text that is in comments from readers.
	headings     int
	hasTitle     bool // An h1.
	hasReference bool // A code block, a table of data, a tab or a table of contents.
	hasFileLink  bool // A link to a file to download.
	hasPageLink  bool // A link to a whole page, and not to a place in one.
}

// prose returns the bytes of text outside links.
func (s size) prose() float64 { return float64(s.text - s.links) }

func (s *size) add(other size) {
	s.text += other.text
	s.links += other.links
	s.comments += other.comments
	s.headings += other.headings
	s.hasTitle = s.hasTitle || other.hasTitle
	s.hasReference = s.hasReference || other.hasReference
	s.hasFileLink = s.hasFileLink || other.hasFileLink
	s.hasPageLink = s.hasPageLink || other.hasPageLink
}

// measureAll brings c.sizes up to date, and returns the size of the whole selection.
func (c *cleaner) measureAll() size {
	var total size
	for _, part := range c.selection.parts {
		total.add(c.measure(part, isSection(part)))
	}
	return total
}

func (c *cleaner) measure(n *html.Node, inSection bool) size {
	s, known := c.sizes[n]
	if known {
		return s
	}
	inSection = inSection || isSectioning(n)
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type == html.TextNode {
			s.text += countVisible(child.Data)
		} else if child.Type == html.ElementNode && !c.selection.omits(child, inSection) {
			s.add(c.measure(child, inSection))
		}
	}
	switch {
	case c.selection.labels[n] != "" && s.prose() > 0: // It is one of a set of tabs.
		s.hasReference = true
	case n.DataAtom == atom.A && attr(n, "href") != "":
		s.links = s.text
		s.hasFileLink = isFileLink(n)
		s.hasPageLink = !strings.Contains(attr(n, "href"), "#")
	case isReference(n, s):
		s.hasReference = true
	case isHeading(n):
		s.headings++
		s.hasTitle = s.hasTitle || n.DataAtom == atom.H1
	}
	if s.text > 0 && isComments(n, s) {
		s.comments = s.text
	}
	if s.text > 0 || s.hasReference {
		c.sizes[n] = s
	}
	return s
}

// isReference reports whether n is a code block, a table of data or a table of contents.
func isReference(n *html.Node, s size) bool {
	return n.DataAtom == atom.Pre || isDataTable(n) || isContents(n, s)
}

// isContents reports whether n lists the pages of a chapter, as DocBook and Sphinx mark it.
func isContents(n *html.Node, s size) bool {
	return s.hasPageLink && hasClass(n, "toc", "toctree-wrapper")
}

func countVisible(text string) (bytes int) {
	for i := range len(text) {
		if text[i] > ' ' {
			bytes++
		}
	}
	return bytes
}

// isFileLink reports whether a link leads to a document or an archive. Menus lead
// to pages, so such a link is nearly always the author's.
func isFileLink(link *html.Node) bool {
	name := attr(link, "href")
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".pdf", ".epub", ".txt", ".rtf", ".csv", ".tsv", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp",
		".zip", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".tar", ".mp3", ".mp4":
		return true
	}
	return hasAttr(link, "download")
}
