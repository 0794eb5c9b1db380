package crawler

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/form"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
)

// An Element is a part of a page that a CSS selector matched. The zero Element
// is empty: it has no text, attributes or descendants.
type Element struct {
	Node *html.Node

	// These are nil in an Element that no Page has made.
	page *Page
	doc  *parsed
}

// document returns what e shares with the other elements of its page.
func (e Element) document() *parsed {
	if e.doc == nil {
		return &parsed{}
	}
	return e.doc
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

// Find returns the elements that match a CSS selector, so that a chain such as
// page.Find("h1").First().Text() is one expression. A page that is not HTML has none.
//
// If it fails, it returns none, and keeps the error for [Page.Err]. A handler or a loop's
// body need not look there, because the crawler does once they have returned: a bad
// selector ends the run, and a page that cannot be parsed fails alone.
func (p *Page) Find(selector string) Elements {
	found, err := p.Select(selector)
	p.keepFindErr(err)
	return found
}

// Find is [Page.Find] for the descendants of e. The zero Element has no page to keep an error.
func (e Element) Find(selector string) Elements {
	found, err := e.Select(selector)
	if e.page != nil {
		e.page.keepFindErr(err)
	}
	return found
}

// Err returns the first error that Find has met on p or its elements.
func (p *Page) Err() error {
	if p.parsed == nil {
		return p.findErr
	}
	p.parsed.mu.Lock()
	defer p.parsed.mu.Unlock()
	return p.parsed.findErr
}

func (p *Page) keepFindErr(err error) {
	if err == nil {
		return
	}
	if p.parsed == nil {
		p.findErr = cmp.Or(p.findErr, err)
		return
	}
	p.parsed.mu.Lock() // Subscribers share the page.
	defer p.parsed.mu.Unlock()
	p.parsed.findErr = cmp.Or(p.parsed.findErr, err)
}

// Select is [Page.Find] for a caller that wants the error at once. It fails for a bad
// selector, and as [Page.Document] does. The search has a timeout of its own, of the
// same length.
func (p *Page) Select(selector string) (Elements, error) {
	root, err := p.root()
	if err != nil {
		return nil, err
	}
	return root.Select(selector)
}

// root returns the element that holds the whole page. It has no Node if p is not HTML.
func (p *Page) root() (Element, error) {
	if !p.isHTML() {
		return Element{}, nil
	}
	node, err := p.Document()
	if err != nil {
		return Element{}, fmt.Errorf("parsing the HTML: %w", err)
	}
	doc := p.parsed
	if doc == nil {
		doc = &parsed{base: links.Base(p.source())}
	}
	return Element{Node: node, page: p, doc: doc}, nil
}

// Select returns the descendants of e that match a CSS selector. It has the time
// limits of [Page.Select].
func (e Element) Select(selector string) (Elements, error) {
	compiled, err := dom.Compile(selector)
	if err != nil {
		return nil, err
	}
	nodes, err := compiled.Find(e.Node, e.document().limit)
	if err != nil {
		return nil, treeError(fmt.Errorf("selector %q: %w", selector, err))
	}
	var found Elements
	for _, node := range nodes {
		found = append(found, Element{Node: node, page: e.page, doc: e.doc})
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
func (e Element) URL(attr string) string { return dom.URL(e.Node, attr, e.document().base) }

// Submit returns the link that a browser would follow if e, a form, were filled in
// with values and submitted. Add it to [Page.Links] to send it. No button is
// pressed, unless e is one of the form's submit buttons.
//
// Hidden fields and defaults are sent too, except those that values names. A name
// with no values leaves the field out. Only URL-encoded forms can be submitted.
func (e Element) Submit(values url.Values) (Link, error) {
	req, err := form.Submit(e.Node, e.formPage(), values)
	if err != nil || !req.IsPost {
		return Link{URL: req.URL}, err
	}
	return Link{URL: req.URL, Method: http.MethodPost, Body: req.Body, ContentType: route.FormType}, nil
}

// formPage returns what Submit needs to know of e's page. Finding that out takes as long as
// the page is, and a page may have thousands of forms, so it is done once.
func (e Element) formPage() form.Page {
	doc := e.document()
	doc.mu.Lock()
	defer doc.mu.Unlock()
	if doc.forms != nil {
		return *doc.forms
	}
	doc.forms = &form.Page{Base: doc.base}
	if e.Node != nil {
		doc.forms.Owners = form.FindOwners(e.Node)
	}
	if p := e.page; p != nil {
		doc.forms.URL = p.URL
		doc.forms.Encoding = links.Detect(p.Header, p.Body).QueryEncoding()
	}
	return *doc.forms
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
	selected, err := dom.Matches(root.Node, p.parsed.base, queries, p.parsed.limit)
	return selected, treeError(err)
}
