package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/form"
	"github.com/crawler/crawler/internal/hook"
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

	FromStore bool   // The body came from the store, and not from the network.
	Change    Change // How the page compares with the store's copy.

	// Links are the page's http and https links (and a local file's links to
	// files), in scope or not, in document order and with no repeats. A handler
	// or loop body may edit them to steer the crawl: what it adds is resolved
	// against the page, and is subject to the scope and the depth limit.
	Links []Link

	parsed *parsed // It is nil in a Page that the crawler did not make.
}

// A Link is a URL that a page names.
type Link struct {
	URL string

	// Data is yours. It travels to the Page that this link leads to, through
	// redirects and a stored frontier too, if it is the first link to that URL.
	Data string

	// Asset marks what the page needs to display; see [WithAssets]. A URL that
	// is both linked and displayed is listed once as each.
	Asset bool

	// NoFollow marks a link that rel="nofollow", a robots meta tag or
	// X-Robots-Tag asks crawlers to leave; see [WithRobots].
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
	Urgent bool `json:",omitempty"`
}

func (l Link) edge() route.Edge {
	edge := route.NewEdge(l.URL, route.Payload{Method: l.Method, ContentType: l.ContentType, Body: l.Body})
	edge.Data, edge.Asset, edge.Urgent = l.Data, l.Asset && edge.Payload == nil, l.Urgent
	return edge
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
	found []links.Target // The page's own links, whatever handlers do to Page.Links.

	referrerPolicy string // What the page's meta element asks of requests for its assets.

	mu  sync.Mutex // It guards the fields below.
	doc *html.Node
	err error
}

// Text returns Body as UTF-8, markup and all, decoded as a browser would decode
// it. For the words that a reader sees, use [Page.Select] and [Element.Text].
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
	if d.doc != nil || d.err != nil {
		return d.doc, d.err
	}
	doc, err := dom.Parse(p.source().Text, d.limit)
	err = treeError(err)
	// If the crawl stopped the parser, a later call may still succeed.
	if _, final := errors.AsType[pageError](err); final || err == nil {
		d.doc, d.err = doc, err
	}
	return doc, err
}

func (p *Page) source() links.Source {
	format := text.Detect(text.ContentType(p.Header), p.Body)
	source := links.Source{URL: p.URL, Header: p.Header, Format: format}
	source.Text = format.Decode(p.Body)
	return source
}

func (p *Page) isHTML() bool { return text.KindOf(text.ContentType(p.Header), p.Body).IsHTML() }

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
		page.URL, page.Encoding = p.URL, text.Detect(text.ContentType(p.Header), p.Body).QueryEncoding()
	}
	req, err := form.Submit(e.Node, page, values)
	if err != nil || !req.IsPost {
		return Link{URL: req.URL}, err
	}
	return Link{URL: req.URL, Method: http.MethodPost, Body: req.Body, ContentType: route.FormType}, nil
}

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
	found, agent := dom.ReadMetadata(root.Node), ""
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

	ref, base := links.InHeader(p.Header, "canonical"), weburl.NewBase(p.URL, nil)
	if i := slices.IndexFunc(found.Links, func(l dom.Pair) bool { return l.Value != "" && links.HasWord(l.Name, "canonical") }); i >= 0 {
		ref, base = found.Links[i].Value, root.base
	}
	if url, err := base.Resolve(ref); ref != "" && err == nil && !weburl.TooLong(url) {
		m.Canonical = url
	}
	return m, nil
}

// place says how the crawl came to p.
func (p *Page) place(goal route.Goal) {
	p.URL, p.Parent, p.Depth, p.Data = goal.URL, goal.Trail.Parent, goal.Trail.Depth, goal.Trail.Data
}

// findLinks sets p.Links, and returns the decoded page that they came from. Until
// p.detach is called, work on the tree of p stops with ctx.
func (p *Page) findLinks(ctx context.Context, opts links.Options, timeout time.Duration) (links.Source, error) {
	source := links.Source{URL: p.URL, Header: p.Header}
	if text.KindOf(text.ContentType(p.Header), p.Body) != text.Binary {
		source = p.source()
	}
	targets, base, err := links.Extract(ctx, source, opts)
	if errors.Is(err, links.ErrTooMany) {
		return source, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	p.Links, p.parsed = make([]Link, len(targets)), &parsed{base: base, limit: dom.NewLimit(ctx, timeout), agent: opts.Agent, found: targets}
	for i, t := range targets {
		p.Links[i] = linkTo(t)
		p.parsed.referrerPolicy = cmp.Or(p.parsed.referrerPolicy, t.ReferrerPolicy)
	}
	return source, err
}

// linksAt returns the URLs that p would link to if it were served at url.
func (p *Page) linksAt(url string) []string {
	source := p.source()
	source.URL = url
	return links.URLs(source)
}

// detach lets p be parsed and searched after its crawl has ended.
func (p *Page) detach() { p.parsed.limit.Detach() }

func linkTo(t links.Target) Link { return Link{URL: t.URL, Asset: t.Asset, NoFollow: t.NoFollow} }

// addedLinks returns the links that handlers have added to p, or have changed.
func (p *Page) addedLinks() []Link {
	own := make(map[Link]bool, len(p.parsed.found))
	for _, t := range p.parsed.found {
		own[linkTo(t)] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Links), func(l Link) bool { return own[l] })
}

// withTidyLinks returns a copy of p, since a handler may have kept p and may still be reading it.
func (p *Page) withTidyLinks() *Page {
	tidy := *p
	if slices.EqualFunc(p.Links, p.parsed.found, func(l Link, t links.Target) bool { return l == linkTo(t) }) {
		tidy.Links = slices.Clone(p.Links)
	} else {
		tidy.Links = tidyLinks(p.Links, p.parsed.base)
	}
	return &tidy
}

// withoutLinkBodies readies p for its event, which is often logged whole. A link
// with a body came from a handler, so p is then a copy that no handler has.
func (p *Page) withoutLinkBodies() *Page {
	for i := range p.Links {
		if p.Links[i].Body != "" {
			p.Links[i].Body = ""
		}
	}
	return p
}

// tidyLinks returns links that handlers have edited in the form that the crawler
// gives: resolved, with no repeats, and without those that name nothing to fetch.
func tidyLinks(edited []Link, base weburl.Base) []Link {
	tidy := make([]Link, 0, len(edited))
	places := make(map[Link]int, len(edited))
	for _, link := range edited {
		if !weburl.TooLong(link.URL) {
			var err error
			if link.URL, err = base.Resolve(link.URL); err != nil {
				continue
			}
		}
		identity := Link{URL: link.URL, Asset: link.Asset, Method: link.Method, Body: link.Body}
		if i, seen := places[identity]; seen {
			tidy[i].NoFollow, tidy[i].Data = tidy[i].NoFollow && link.NoFollow, cmp.Or(tidy[i].Data, link.Data)
			tidy[i].Urgent = tidy[i].Urgent || link.Urgent
			continue
		}
		places[identity] = len(tidy)
		tidy = append(tidy, link)
	}
	return tidy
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

// edgesFrom returns the ways on from a page, through some of its links.
func (v *visit) edgesFrom(page *Page, follow []Link, kind text.Kind) route.Edges {
	candidates := make([]route.Edge, 0, len(follow))
	for _, link := range follow {
		if v.obeysNoFollow(link) {
			v.crawl.config.hooks.Drop(hook.NoFollow, link.URL)
			continue
		}
		candidates = append(candidates, link.edge())
	}
	source := route.Source{
		IsStyleSheet: kind == text.CSS, IsScript: kind == text.JavaScript,
		ReferrerPolicy: route.ReferrerPolicy(page.Header["Referrer-Policy"], page.parsed.referrerPolicy),
		Body:           page.Body, LinksAt: page.linksAt,
	}
	return v.crawl.router.FromPage(v.goal, source, candidates)
}

func (v *visit) obeysNoFollow(link Link) bool {
	return link.NoFollow && !link.Asset && v.crawl.config.obeyRobots && v.crawl.config.obeyNoFollow
}

// logDroppedLinks logs each link that a handler added and the crawl will not follow.
func (v *visit) logDroppedLinks(ctx context.Context, page *Page) {
	if !v.crawl.config.logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	for _, link := range page.addedLinks() {
		var why string
		switch url, err := page.parsed.base.Resolve(link.URL); {
		case err != nil:
			why = "it is " + err.Error()
		case v.obeysNoFollow(link):
			why = "it is nofollow"
		case !link.Asset:
			why = v.crawl.router.WhyDropped(v.goal, v.lease.Depth, url)
		}
		if why != "" {
			v.crawl.config.logger.LogAttrs(ctx, slog.LevelInfo, "dropped a link that a handler added",
				slog.String("url", weburl.Redact(link.URL)), slog.String("page", page.URL), slog.String("reason", why))
		}
	}
}
