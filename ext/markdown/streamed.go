package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// A server that streams a page with React sends a slow part late, in a hidden element
// with an id such as "S:1". A script then moves that element's content to the template
// with the id "P:1" or "B:1". After a "B" stands a placeholder, such as "Loading".
var streamedID = regexp.MustCompile(`^(.*)([SPB]):([0-9a-f]+)$`)

// A stream puts the late parts of a page in their places.
type stream struct {
	late   map[string]*html.Node // The parts that have no place yet, by the key from parseStreamedID.
	placed map[*html.Node]bool
}

// assembled returns the page as the script would leave it. That is root itself
// unless the page was streamed, and then it is a copy.
func assembled(root *html.Node) *html.Node {
	s := stream{late: map[string]*html.Node{}, placed: map[*html.Node]bool{}}
	for _, hidden := range findOutermost(root, isHidden) {
		s.addLatePart(hidden)
	}
	if len(s.late) == 0 {
		return root
	}
	document := &html.Node{Type: html.DocumentNode}
	clone := shallowCopy(root)
	document.AppendChild(clone)
	s.copyChildren(clone, root, 0)
	return clone
}

// parseStreamedID returns the letter in the id of n, and the rest of that id.
// Both are "" for any other id.
func parseStreamedID(n *html.Node) (kind, key string) {
	m := streamedID.FindStringSubmatch(attr(n, "id"))
	if m == nil {
		return "", ""
	}
	return m[2], m[1] + ":" + m[3]
}

// addLatePart looks inside hidden too, because rows come wrapped in a table.
func (s stream) addLatePart(hidden *html.Node) {
	for n := hidden; n != nil; n = n.FirstChild {
		if kind, key := parseStreamedID(n); kind == "S" {
			s.late[key] = n
			return
		}
	}
}

// take returns the late part that belongs where n is, or nil. Each part is used once,
// so the copy cannot loop or be much larger than the page.
func (s stream) take(n *html.Node) *html.Node {
	if n.DataAtom != atom.Template {
		return nil
	}
	_, key := parseStreamedID(n)
	part := s.late[key]
	delete(s.late, key)
	return part
}

func (s stream) copyChildren(into, n *html.Node, depth int) {
	// Parts within parts could otherwise make the tree far deeper than the parser allows.
	const maxDepth = 512
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if s.placed[child] {
			continue
		}
		if depth < maxDepth {
			if part := s.take(child); part != nil {
				s.placed[part] = true
				s.copyChildren(into, part, depth+1)
				child = endOfPlaceholder(child)
				continue
			}
		}
		clone := shallowCopy(child)
		into.AppendChild(clone)
		s.copyChildren(clone, child, depth+1)
	}
}

// endOfPlaceholder returns the last node that a late part replaces. A placeholder
// lies between the comments "$?" and "/$", and may hold more such pairs.
func endOfPlaceholder(template *html.Node) *html.Node {
	if kind, _ := parseStreamedID(template); kind != "B" {
		return template
	}
	if start := template.PrevSibling; start == nil || start.Type != html.CommentNode {
		// A minifier took the comments, so what follows may be the rest of the page.
		if next := template.NextSibling; next != nil && next.NextSibling == nil && isNotice(next) {
			return next
		}
		return template
	}
	last := template
	open := 1
	for open > 0 && last.NextSibling != nil {
		last = last.NextSibling
		if last.Type != html.CommentNode {
			continue
		}
		if last.Data == "/$" {
			open--
		} else if strings.HasPrefix(last.Data, "$") {
			open++
		}
	}
	return last
}

// isNotice reports whether n is too short to be more than a word such as "Loading".
func isNotice(n *html.Node) bool {
	const maxBytes = 20
	return len(dom.Text(n)) <= maxBytes
}
