package crawler

import (
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/form"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// An Element is a part of a page that a CSS selector matched. The zero Element
// is empty: it has no text, attributes or descendants.
type Element struct {
	Node  *html.Node
	page  *Page
	base  weburl.Base
	limit *dom.Limit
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
// has none. It fails for a bad selector, and as [Page.Document] does. The search
// has a timeout of its own, of the same length.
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
		return Element{doc, p, p.parsed.base, p.parsed.limit}, nil
	}
	return Element{Node: doc, page: p, base: links.Base(p.source())}, nil
}

// Select returns the descendants of e that match a CSS selector. It has the time
// limits of [Page.Select].
func (e Element) Select(selector string) (Elements, error) {
	compiled, err := dom.Compile(selector)
	if err != nil {
		return nil, err
	}
	nodes, err := compiled.Find(e.Node, e.limit)
	if err != nil {
		return nil, treeError(fmt.Errorf("selector %q: %w", selector, err))
	}
	var found Elements
	for _, node := range nodes {
		found = append(found, Element{node, e.page, e.base, e.limit})
	}
	return found, nil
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
func (e Element) URL(attr string) string { return dom.URL(e.Node, attr, e.base) }

// Submit returns the link that a browser would follow if e, a form, were filled in
// with values and submitted. Add it to [Page.Links] to send it. No button is
// pressed, unless e is one of the form's submit buttons.
//
// Hidden fields and defaults are sent too, except those that values names. A name
// with no values leaves the field out. Only URL-encoded forms can be submitted.
func (e Element) Submit(values url.Values) (Link, error) {
	page := form.Page{Base: e.base}
	if p := e.page; p != nil {
		page.URL = p.URL
		page.Encoding = text.Detect(text.ContentType(p.Header), p.Body).QueryEncoding()
	}
	req, err := form.Submit(e.Node, page, values)
	if err != nil || !req.IsPost {
		return Link{URL: req.URL}, err
	}
	return Link{URL: req.URL, Method: http.MethodPost, Body: req.Body, ContentType: route.FormType}, nil
}

// query returns what the queries of WithSelector pick from p.
func (p *Page) query(queries []dom.Query) ([]dom.Match, error) {
	if len(queries) == 0 {
		return nil, nil
	}
	root, err := p.root()
	if err != nil {
		return nil, err
	}
	selected, err := dom.Matches(root.Node, root.base, queries, root.limit)
	return selected, treeError(err)
}
