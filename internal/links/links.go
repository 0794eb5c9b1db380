// Package links finds the links of a page: those that a browser would let a
// reader follow and, on request, those that it would load to display the page.
//
// Links come from a, area, iframe and frame elements and from refreshes, also inside
// noscript. A template gives nothing, unless it declares a shadow root. In a page
// with a legacy encoding, a link's path is UTF-8 and its query is in that encoding.
//
// Assets come from these places:
//
//   - In HTML: src, srcset, poster, background and an object's data; style sheets,
//     icons, preloads and the manifest; and the assets of a srcdoc.
//   - For lazy loading: data-src, data-srcset, data-lazy-src, data-lazy-srcset,
//     data-original and data-poster, except patterns such as "a_{width}.png".
//   - In inline SVG: image, use, feImage and script; and url() in fill, stroke,
//     filter, mask and clip-path.
//   - In CSS: url(), @import and image-set().
//   - In JavaScript: static imports and exports, and the files that an import map
//     names. A bare name such as "react" is not a URL.
package links

import (
	"context"
	"fmt"
	"net/http"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// These bound the work and memory that one page can cause. Short references
// against a long base could otherwise multiply its size by hundreds.
const (
	maxRefs       = 2_000_000
	maxTotalBytes = 128 << 20
)

// ErrTooMany reports a page whose links pass a limit.
var ErrTooMany = fmt.Errorf("it has more than %d links, or %d MiB of them", maxRefs, maxTotalBytes>>20)

// A Target is a URL that a page names, and how it names it.
type Target struct {
	URL      string
	Asset    bool // The page loads it, and does not link to it.
	NoFollow bool // The page asks crawlers not to follow the link.

	// ReferrerPolicy is, for an asset, what the page's meta element asks for.
	ReferrerPolicy string
}

// Options say which links are wanted, and by whom.
type Options struct {
	Assets bool
	Agent  string // The crawler's name, which robots directives may address.
}

// A Source is a fetched page.
type Source struct {
	URL    string // It is in the spelling of package weburl.
	Header http.Header
	Format text.Format
	Text   []byte // The body as UTF-8.
}

// Extract returns the links of a page in document order, and the base that
// they were resolved against.
func Extract(ctx context.Context, page Source, opts Options) ([]Target, weburl.Base, error) {
	return extract(ctx, page, opts, scan)
}

// Base returns what the page's references are resolved against.
func Base(page Source) weburl.Base {
	c, base := collect(page, Options{}, scan)
	c.release()
	return base
}

// URLs returns only the URLs of a page's links. Use it for a page that Extract has
// accepted, because it does not apply the limits again.
func URLs(page Source) (urls []string) {
	c, base := collect(page, Options{}, scan)
	defer c.release()
	for _, ref := range c.refs {
		if url, err := base.Resolve(ref.URL); err == nil {
			urls = append(urls, url)
		}
	}
	return urls
}

// collect takes the way to read HTML as an argument so that tests can compare
// scan with tokenize.
func collect(page Source, opts Options, read func([]byte, *collector)) (*collector, weburl.Base) {
	c := newCollector(page, opts)
	switch kind := page.Format.Kind; {
	case kind.IsHTML():
		read(page.Text, c)
	case kind == text.CSS && opts.Assets:
		c.addCSS(page.Text)
	case kind == text.JavaScript && opts.Assets:
		c.addImports(page.Text)
	}
	base := weburl.NewBase(page.URL, page.Format.QueryEncoding())
	if c.hasBase {
		base = base.Rebase(c.base)
	}
	return c, base
}

func extract(ctx context.Context, page Source, opts Options, read func([]byte, *collector)) ([]Target, weburl.Base, error) {
	c, base := collect(page, opts, read)
	defer c.release()
	if len(c.refs) > maxRefs {
		return nil, base, ErrTooMany
	}
	list := list{links: make([]Target, 0, len(c.refs)), pages: c.pagePlaces, assets: c.assetPlaces}
	for _, ref := range c.refs {
		// An empty reference, like a bare fragment, stays on the page.
		if ref.URL == "" && (!c.hasBase || ref.Asset) {
			continue
		}
		ref.NoFollow = !ref.Asset && (ref.NoFollow || c.noFollow)
		if ref.Asset {
			ref.ReferrerPolicy = c.referrerPolicy
		}
		list.resolve(base, ref)
		if list.bytes > maxTotalBytes {
			return nil, base, ErrTooMany
		}
		if err := ctx.Err(); err != nil { // A long, odd reference can take milliseconds.
			return nil, base, err
		}
	}
	return list.links, base, nil
}

// A list holds each URL once as a link and once as an asset, at most.
type list struct {
	links         []Target
	pages, assets map[string]int // These give the place of each URL in links.
	bytes         int
}

func (l *list) resolve(base weburl.Base, link Target) {
	u, err := base.Resolve(link.URL)
	l.bytes += max(len(u), base.Len())
	if err == nil { // A mailto:, javascript: or malformed reference names nothing to fetch.
		link.URL = u
		l.add(link)
	}
}

func (l *list) add(link Target) {
	index := l.pages
	if link.Asset {
		index = l.assets
	}
	if i, ok := index[link.URL]; ok {
		l.links[i].NoFollow = l.links[i].NoFollow && link.NoFollow
		return
	}
	index[link.URL] = len(l.links)
	l.links = append(l.links, link)
}
