package crawler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/form"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// A Page is a response with a 2xx status, of any type, and how it was reached.
type Page struct {
	Response
	URL    string
	Parent string // The linking page, across redirects too. It is "" for a seed.
	Depth  int    // The number of links from a seed, on the path that led here first.
	Data   string // The Data of the Link that led here.

	// RedirectedFrom is the URL as it was linked, if redirects led from there to URL.
	RedirectedFrom string `json:",omitempty"`

	// Elapsed is how long the last request for the page took. It is zero if there was
	// none. For a page of [WithStream], it ends where the body begins.
	Elapsed time.Duration `json:"-"`

	FromStore bool   // The body came from the store, and not from the network.
	Change    Change // How the page compares with the store's copy.

	// Links are the page's http and https links (and a local file's links to
	// files), in scope or not, in document order and with no repeats. A handler
	// or loop body may edit them to steer the crawl: what it adds is resolved
	// against the page, and is subject to the scope and the depth limit. In a
	// crawl with a [Route], they start with the page's assets alone.
	Links []Link

	parsed  *parsed // It is nil in a Page that the crawler did not make.
	findErr error   // Such a Page keeps the error of Find here.
}

// A Link is a URL that a page names.
type Link struct {
	URL string

	// Data is yours. It travels to the Page that this link leads to, through
	// redirects and a stored frontier too, if it is the first link to that URL.
	// A [Route] puts a typed value here.
	Data string

	// Asset marks what the page needs to display; see [WithAssets]. A URL that
	// is both linked and displayed is listed once as each.
	Asset bool

	// NoFollow marks a link that rel="nofollow", a robots meta tag or
	// X-Robots-Tag asks crawlers to leave; see [WithNoFollow].
	NoFollow bool

	// Method, Body and ContentType make the link a request other than GET, such as
	// one from [Element.Submit]. The crawler never makes such a link itself. A Body
	// with no ContentType is sent as a URL-encoded form.
	//
	// The crawl sends each combination of Method, URL and Body once. It does not store
	// the answer, and repeats the request only if a handler asks; see [WithHandler].
	// A stored frontier holds the Body as it is, and events never do.
	Method      string `json:",omitempty"`
	Body        string `json:",omitempty"`
	ContentType string `json:",omitempty"`

	// Urgent puts the link before those that wait for its host, if it is the first
	// link to that URL. A redirect from it is urgent too.
	//
	// A page that a handler wants again waits for the urgent links that it added, except for a
	// plain GET whose host is paused. An urgent form is then sent even if it was sent before
	// the page was requested, so a session may expire many times. If its answer is rejected
	// too, that leads to no further login.
	Urgent bool `json:",omitempty"`
}

// A Change says how a page compares with the copy that the store had.
type Change int

// The kinds of change.
const (
	Added     Change = iota // There was no copy, or no store.
	Changed                 // Revalidation brought a different body.
	Unchanged               // The copy was fresh enough, or revalidation confirmed it.
)

// String returns "new", "changed" or "unchanged".
func (c Change) String() string {
	switch c {
	case Added:
		return "new"
	case Changed:
		return "changed"
	case Unchanged:
		return "unchanged"
	}
	return fmt.Sprintf("Change(%d)", int(c))
}

// parsed holds what the copies of one Page share.
type parsed struct {
	base  weburl.Base
	limit *dom.Limit
	agent string         // The name by which robots directives address the crawler.
	found []links.Target // What Page.Links began as, whatever handlers do to that.

	referrerPolicy string // What the page's meta element asks of requests for its assets and forms.

	mu      sync.Mutex // It guards the fields below.
	doc     *html.Node
	docErr  error
	findErr error      // See Page.Err.
	forms   *form.Page // It is nil until a form is submitted.
}

// Text returns Body as UTF-8, markup and all, decoded by its byte order mark, its header or
// its own declaration. For the words that a reader sees, use [Page.Find] and [Element.Text].
func (p *Page) Text() string { return string(p.source().Text) }

// Document returns the page parsed as HTML, for use with goquery and the like.
// It is parsed on first use and then shared, so change it only in a handler.
//
// The error is [ErrTooLarge] if elements are nested more than 512 deep, or if the
// tree needs more than 16 MiB plus 100 times the page's size, or more than 512 MiB.
// It is [context.DeadlineExceeded] if parsing takes longer than [WithTimeout]. A
// handler that returns one of these fails only this page, as with an [*Error].
// Inside a handler, parsing also stops when the crawl does.
func (p *Page) Document() (*html.Node, error) {
	d := p.parsed
	if d == nil {
		d = &parsed{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.doc != nil || d.docErr != nil {
		return d.doc, d.docErr
	}
	doc, err := dom.Parse(p.source().Text, d.limit)
	err = treeError(err)
	// If the crawl stopped the parser, a later call may still succeed.
	if _, final := errors.AsType[pageError](err); final || err == nil {
		d.doc = doc
		d.docErr = err
	}
	return doc, err
}

func (p *Page) source() links.Source { return links.NewSource(p.URL, p.Header, p.Body) }

func (p *Page) isHTML() bool { return text.KindOf(text.ContentType(p.Header), p.Body).IsHTML() }

// Meta is what a page says about itself. A field is empty if the page does not say.
type Meta struct {
	Title       string // The title element, with white space collapsed.
	Description string // The content of <meta name="description">.
	Language    string // The lang of the html element, or else the Content-Language.
	Canonical   string // The absolute URL of rel="canonical", from a link element or else a Link header.

	// NoIndex says that a robots meta tag or X-Robots-Tag asks this crawler, or
	// all crawlers, not to index the page.
	NoIndex bool

	// OpenGraph holds the values of each property that starts with "og:", as in
	// OpenGraph["og:image"]. They are as written, and in document order.
	OpenGraph map[string][]string

	// JSONLD holds the text of each application/ld+json script. It is not checked,
	// so [encoding/json.Unmarshal] can tell you what is wrong with a broken one.
	JSONLD []string
}

// Meta returns the page's metadata. For a page that is not HTML, it has only what
// the headers say. The error is that of [Page.Document].
func (p *Page) Meta() (Meta, error) {
	root, err := p.root()
	if err != nil {
		return Meta{}, err
	}
	found := dom.ReadMetadata(root.Node)
	agent := ""
	if p.parsed != nil {
		agent = p.parsed.agent
	}
	m := Meta{Title: found.Title, Language: cmp.Or(found.Language, p.Header.Get("Content-Language")), JSONLD: found.JSONLD}
	for _, directives := range p.Header.Values("X-Robots-Tag") {
		m.NoIndex = m.NoIndex || links.Directs(directives, agent, "noindex")
	}
	for _, meta := range found.Metas {
		switch {
		case meta.Name == "description":
			m.Description = cmp.Or(m.Description, meta.Value)
		case links.Addresses(meta.Name, agent):
			m.NoIndex = m.NoIndex || links.Directs(meta.Value, agent, "noindex")
		case strings.HasPrefix(meta.Name, "og:"):
			if m.OpenGraph == nil {
				m.OpenGraph = map[string][]string{}
			}
			m.OpenGraph[meta.Name] = append(m.OpenGraph[meta.Name], meta.Value)
		}
	}

	ref := links.InHeader(p.Header, "canonical")
	base := weburl.NewBase(p.URL, nil)
	isCanonical := func(l dom.Pair) bool { return l.Value != "" && links.HasWord(l.Name, "canonical") }
	if i := slices.IndexFunc(found.Links, isCanonical); i >= 0 {
		ref = found.Links[i].Value
		base = root.doc.base
	}
	if url, err := base.Resolve(ref); ref != "" && err == nil && !weburl.TooLong(url) {
		m.Canonical = url
	}
	return m, nil
}

// place says how the crawl came to p.
func (p *Page) place(goal route.Goal) {
	p.URL = goal.URL
	p.Parent = goal.Path.Parent
	p.Depth = goal.Path.Depth
	p.Data = goal.Path.Data
	p.RedirectedFrom = goal.RedirectedFrom()
}

// detach lets p be parsed and searched after its crawl has ended.
func (p *Page) detach() { p.parsed.limit.Detach() }
