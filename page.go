package crawler

import (
	"bytes"
	"cmp"
	"fmt"
	"sync"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// A Page is a response with a 2xx status, of any type, and how it was reached.
type Page struct {
	Response
	URL    string
	Parent string // the linking page, across redirects too; "" for a seed
	Depth  int    // links from a seed, along the path by which it was fetched
	Data   string // from the Link that led here

	FromStore bool   // the body came from the store, not the network
	Change    Change // how it compares with the store's copy

	// Links are the page's http and https links (and a local file's links to
	// files), in scope or not, in document order and with no repeats. A handler
	// or loop body may edit them to steer the crawl: what it adds is resolved
	// against the page, and is subject to the scope and the depth limit.
	Links []Link

	parsed *parsed // nil in a Page that the crawler did not make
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
}

// A Change says how a page compares with the copy that the store had.
type Change int

// The kinds of change.
const (
	Added     Change = iota // there was no copy, or no store
	Changed                 // revalidation brought a different body
	Unchanged               // the copy was fresh enough, or revalidation confirmed it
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

type parsed struct {
	base weburl.Base
	once sync.Once
	doc  *html.Node
	err  error
}

// Text returns Body as UTF-8, markup and all, decoded as a browser would decode
// it. For the words that a reader sees, use [Page.Select] and [Element.Text].
func (p *Page) Text() string { return string(p.source().Text) }

// Document returns the page parsed as HTML, for use with goquery and the like.
// It is parsed on first use and then shared, so change it only in a handler.
// Parsing fails for a page with more than 512 open elements. Below that, a
// hostile page can make a tree thousands of times its own size.
func (p *Page) Document() (*html.Node, error) {
	d := p.parsed
	if d == nil {
		d = &parsed{}
	}
	d.once.Do(func() {
		d.doc, d.err = html.ParseWithOptions(bytes.NewReader(p.source().Text), html.ParseOptionEnableScripting(false))
	})
	return d.doc, d.err
}

func (p *Page) source() links.Source {
	format := text.Detect(p.Header.Get("Content-Type"), p.Body)
	source := links.Source{URL: p.URL, Header: p.Header, Format: format}
	source.Text = format.Decode(p.Body)
	return source
}

func (p *Page) isHTML() bool { return text.KindOf(p.Header.Get("Content-Type"), p.Body).IsHTML() }

func newLinks(targets []links.Target) []Link {
	list := make([]Link, len(targets))
	for i, t := range targets {
		list[i] = Link{URL: t.URL, Asset: t.Asset, NoFollow: t.NoFollow}
	}
	return list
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
		identity := Link{URL: link.URL, Asset: link.Asset}
		if i, seen := places[identity]; seen {
			tidy[i].NoFollow, tidy[i].Data = tidy[i].NoFollow && link.NoFollow, cmp.Or(tidy[i].Data, link.Data)
			continue
		}
		places[identity] = len(tidy)
		tidy = append(tidy, link)
	}
	return tidy
}
