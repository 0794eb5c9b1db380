package dom

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A Selector is a compiled CSS selector. It finds what cascadia finds.
//
// Cascadia cannot be stopped, and for "nav div div div span" it tries every choice
// of three ancestors. So it only tests single elements here. This file does the
// walking from one element to another.
type Selector struct{ alternatives []chain }

// A chain is a selector with no comma, such as "nav > a.next".
type chain []compound

// A compound holds the tests for one element, such as "a.next:not(.old)".
type compound struct {
	combinator byte // It joins this to the compound before, and is one of " >+~".
	simple     []cascadia.Sel
	nested     []nested
}

// A nested test is :not(), :has() or :haschild(), which hold a selector of their own.
type nested struct {
	name     string
	selector Selector
}

// Compile returns the Selector for css, or an error that quotes it.
func Compile(css string) (Selector, error) {
	// Cascadia checks the syntax, so the functions below can rely on it.
	_, err := cascadia.ParseGroup(css)
	var s Selector
	if err == nil {
		s, _, err = cutSelector(css)
	}
	if err != nil {
		return Selector{}, fmt.Errorf("selector %q: %w", css, err)
	}
	return s, nil
}

var (
	nestedStart = regexp.MustCompile(`^(?i):(not|has|haschild)\(`)
	// One space after an escape such as \31 is a part of the escape.
	openEscape = regexp.MustCompile(`(^|[^\\])(\\\\)*\\([0-9a-fA-F]{1,6}\r?|\r)$`)
)

// cutSelector reads css up to its end, or up to a closing parenthesis.
func cutSelector(css string) (s Selector, rest string, err error) {
	var current chain
	rest = skipBlanks(css)
	for {
		c := compound{combinator: ' '}
		if strings.IndexAny(rest, ">+~") == 0 {
			c.combinator = rest[0]
			rest = skipBlanks(rest[1:])
		}
		rest, err = c.cutTests(rest)
		if err != nil {
			return s, "", err
		}
		current = append(current, c)
		rest = skipBlanks(rest)
		switch {
		case rest == "" || rest[0] == ')':
			s.alternatives = append(s.alternatives, current)
			return s, strings.TrimPrefix(rest, ")"), nil
		case rest[0] == ',':
			s.alternatives = append(s.alternatives, current)
			current = nil
			rest = skipBlanks(rest[1:])
		}
	}
}

// compoundEnds are the bytes that can follow a compound. "/" starts a comment.
const compoundEnds = " \t\n\f\r/>+~,)"

// cutTests adds to c the tests at the start of css, up to the end of the compound.
func (c *compound) cutTests(css string) (rest string, err error) {
	rest = css
	for {
		if m := nestedStart.FindStringSubmatch(rest); m != nil {
			test := nested{name: strings.ToLower(m[1])}
			test.selector, rest, err = cutSelector(rest[len(m[0]):])
			c.nested = append(c.nested, test)
		} else {
			var test cascadia.Sel
			test, rest, err = cutSimple(rest)
			c.simple = append(c.simple, test)
		}
		if err != nil || rest == "" || strings.IndexByte(compoundEnds, rest[0]) >= 0 {
			return rest, err
		}
	}
}

// cutSimple reads the shortest start of css that cascadia accepts. That way it
// needs no rules of its own for strings, brackets and regular expressions.
func cutSimple(css string) (test cascadia.Sel, rest string, err error) {
	for i := 1; i < len(css); i++ {
		mayEndHere := strings.IndexByte(compoundEnds+":", css[i]) >= 0
		isEscaped := isSpace(css[i]) && endsInEscape(css[:i], css[i])
		if !mayEndHere || isEscaped {
			continue
		}
		if test, err := cascadia.Parse(css[:i]); err == nil {
			return test, css[i:], nil
		}
	}
	test, err = cascadia.Parse(css)
	return test, "", err
}

// endsInEscape reports whether the white space next belongs to an escape that ends s.
func endsInEscape(s string, next byte) bool {
	return strings.Contains(s, `\`) && openEscape.MatchString(s) && (next == '\n' || !strings.HasSuffix(s, "\r"))
}

// skipBlanks removes white space and comments from the start of css.
func skipBlanks(css string) string {
	for {
		css = strings.TrimLeft(css, " \t\n\f\r")
		comment, ok := strings.CutPrefix(css, "/*")
		if !ok {
			return css
		}
		_, css, _ = strings.Cut(comment, "*/")
	}
}

// Find returns the descendants of root that match, in document order.
func (s Selector) Find(root *html.Node, limit *Limit) ([]*html.Node, error) {
	w := limit.start()
	defer w.timer.Stop()
	return s.find(root, w)
}

func (s Selector) find(root *html.Node, w *watch) (found []*html.Node, err error) {
	if root == nil {
		return nil, nil
	}
	for n := range root.Descendants() {
		if s.matches(n, w) {
			found = append(found, n)
		}
		if w.err != nil {
			return nil, w.err
		}
	}
	return found, nil
}

func (s Selector) matches(n *html.Node, w *watch) bool {
	for _, c := range s.alternatives {
		if c.match(n, w) == matched {
			return true
		}
	}
	return false
}

// A result says whether a chain matched at a node and, if not, where else it is
// no use trying. Browsers use the same rule to avoid trying every choice.
type result int

const (
	matched     result = iota
	notHere            // Another node may match.
	notSiblings        // No earlier sibling can match either.
	notAnywhere        // No ancestor, and no earlier sibling of one, can match either.
)

// match tests the last compound on n, and the others on the nodes above and before it.
func (c chain) match(n *html.Node, w *watch) result {
	last := c[len(c)-1]
	before := c[:len(c)-1]
	switch {
	case w.stopped():
		return notAnywhere
	case !last.matches(n, w):
		return notHere
	case len(before) == 0:
		return matched
	case last.combinator == ' ' || last.combinator == '>':
		return before.matchAbove(n, last.combinator == '>', w)
	}
	return before.matchBefore(n, last.combinator == '+', w)
}

func (c chain) matchAbove(n *html.Node, onlyNearest bool, w *watch) result {
	for n = n.Parent; n != nil; n = n.Parent {
		if r := c.match(n, w); r == matched || r == notAnywhere {
			return r
		}
		if onlyNearest {
			return notSiblings // They have the same parent.
		}
	}
	return notAnywhere
}

func (c chain) matchBefore(n *html.Node, onlyNearest bool, w *watch) result {
	for n = n.PrevSibling; n != nil; n = n.PrevSibling {
		if onlyNearest && (n.Type == html.TextNode || n.Type == html.CommentNode) {
			continue
		}
		if r := c.match(n, w); r != notHere || onlyNearest {
			return r
		}
	}
	return notSiblings
}

func (c compound) matches(n *html.Node, w *watch) bool {
	for _, test := range c.simple {
		if !test.Match(n) {
			return false
		}
	}
	for _, test := range c.nested {
		if n.Type != html.ElementNode || !test.matches(n, w) {
			return false
		}
	}
	return true
}

func (t nested) matches(n *html.Node, w *watch) bool {
	if t.name == "not" {
		return !t.selector.matches(n, w)
	}
	for child := n.FirstChild; child != nil && w.err == nil; child = child.NextSibling {
		if t.selector.matches(child, w) {
			return true
		}
		if t.name == "has" && t.matches(child, w) { // Unlike :haschild(), it looks further down.
			return true
		}
	}
	return false
}
