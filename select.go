package crawler

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/weburl"
)

// An Element is a part of a page that a CSS selector matched. The zero Element
// is empty: it has no text, attributes or descendants.
type Element struct {
	Node *html.Node
	base weburl.Base
}

// Elements are the matches of a selector, in document order.
type Elements []Element

// First returns the first element, or the zero Element if there is none.
func (es Elements) First() Element {
	if len(es) == 0 {
		return Element{}
	}
	return es[0]
}

// Select returns the elements that match a CSS selector. A page that is not HTML
// has none. The error is a bad selector's, or that of [Page.Document].
func (p *Page) Select(selector string) (Elements, error) {
	root, err := p.root()
	if err != nil {
		return nil, err
	}
	return root.Select(selector)
}

func (p *Page) root() (Element, error) {
	if !p.isHTML() {
		return Element{}, nil
	}
	doc, err := p.Document()
	if err != nil {
		return Element{}, fmt.Errorf("parsing the HTML: %w", err)
	}
	if p.parsed != nil {
		return Element{doc, p.parsed.base}, nil
	}
	return Element{doc, links.Base(p.source())}, nil
}

// Select returns the descendants of e that match a CSS selector.
func (e Element) Select(selector string) (Elements, error) {
	matcher, err := compileSelector(selector)
	if err != nil {
		return nil, err
	}
	return e.find(matcher), nil
}

func (e Element) find(matcher cascadia.Matcher) (found Elements) {
	if e.Node != nil {
		for _, node := range cascadia.QueryAll(e.Node, matcher) {
			found = append(found, Element{node, e.base})
		}
	}
	return found
}

// Text returns the text that a reader sees in e, with white space collapsed. For
// a pre, textarea, script or style element it returns the content as written.
func (e Element) Text() string { return dom.Text(e.Node) }

// Attr returns the value of an attribute, or "" if e has none by that name.
func (e Element) Attr(name string) string {
	value, _ := dom.Attr(e.Node, name)
	return value
}

// URL returns an attribute such as "href" as an absolute URL, resolved as the
// page's links are but with its fragment. A value that is not a web URL, such as
// a mailto: address, comes back as written, and a missing one as "".
func (e Element) URL(attr string) string {
	ref, ok := dom.Attr(e.Node, attr)
	u, err := e.base.Resolve(ref)
	if !ok || err != nil || weburl.TooLong(u) {
		return ref
	}
	if _, fragment, ok := strings.Cut(ref, "#"); ok {
		u += "#" + strings.TrimSpace(fragment)
	}
	return u
}

func compileSelector(css string) (cascadia.Matcher, error) {
	matcher, err := cascadia.ParseGroup(css)
	if err != nil {
		return nil, fmt.Errorf("selector %q: %w", css, err)
	}
	return matcher, nil
}

// A selector is the argument of WithSelector, parsed.
type selector struct {
	spec, attr string
	matcher    cascadia.Matcher
}

var attrSuffix = regexp.MustCompile(`@([\w:.-]+)\s*$`)

func parseSelector(spec string) (s selector, err error) {
	css := spec
	if m := attrSuffix.FindStringSubmatch(spec); m != nil {
		css, s.attr = strings.TrimSuffix(spec, m[0]), strings.ToLower(m[1])
	}
	s.spec = spec
	s.matcher, err = compileSelector(css)
	return s, err
}

func (s selector) matches(root Element) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range root.find(s.matcher) {
			value, ok := dom.Attr(e.Node, s.attr)
			switch s.attr {
			case "":
				value, ok = e.Text(), true
			case "href", "src":
				value = e.URL(s.attr)
			}
			if ok && !yield(value) {
				return
			}
		}
	}
}

// maxSelectedBytes bounds a page's matches: nested elements each repeat their text.
const maxSelectedBytes = 128 << 20

func selectAll(page *Page, selectors []selector) (found []*Found, err error) {
	if len(selectors) == 0 {
		return nil, nil
	}
	root, err := page.root()
	if err != nil {
		return nil, err
	}
	size := 0
	for _, s := range selectors {
		for match := range s.matches(root) {
			if size += len(match); size > maxSelectedBytes {
				return nil, fmt.Errorf("%w: its selected text comes to more than %d MiB", ErrTooLarge, maxSelectedBytes>>20)
			}
			found = append(found, &Found{URL: page.URL, Match: match, Selector: s.spec})
		}
	}
	return found, nil
}
