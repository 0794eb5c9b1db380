// Package links finds the URLs that pages, style sheets and scripts name. It is the one
// place that knows where those stand.
//
// [Extract] gives a crawl the links of a page: those that a browser would let a reader
// follow and, on request, those that it would load to display the page. They include
// what is inside noscript. A template gives nothing, unless it declares a shadow root.
// In a page with a legacy encoding, a link's path is UTF-8 and its query is in that encoding.
//
// Links come from a, area, iframe and frame elements and from refreshes. Assets come
// from these places:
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
//
// The link check and the mirror also need each reference's kind and place. For them,
// [Tags] yields a page's tags. An attribute, an element's text or a file that names URLs
// is a [Passage], which yields each as a [Ref]:
//
//	for tag := range links.Tags(page) {
//		for i := range tag.Attrs {
//			for ref := range tag.InAttr(&tag.Attrs[i]).Refs() {
//
// Extract is built on the same.
package links

import (
	"context"
	"fmt"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// These bound the work and memory that one page can cause. Short references
// against a long base could otherwise multiply its size by hundreds.
const (
	maxRefs       = 2_000_000
	maxTotalBytes = 128 << 20
	maxRoutes     = 100 // They are wanted only as examples.
)

// ErrTooMany reports a page whose links pass a limit.
var ErrTooMany = fmt.Errorf("it has more than %d links, or %d MiB of them", maxRefs, maxTotalBytes>>20)

// A Target is a URL that a page names, and how it names it.
type Target struct {
	URL      string
	Asset    bool // The page loads it, and does not link to it.
	NoFollow bool // The page asks crawlers not to follow the link.
}

// A Result is what [Extract] finds in a page.
type Result struct {
	Targets        []Target    // They are in document order.
	Base           weburl.Base // What they were resolved against.
	ReferrerPolicy string      // What the page's meta element asks for, as it is written.
}

// Options say which links are wanted, and by whom.
type Options struct {
	Assets bool
	Agent  string // The crawler's name, which robots directives may address.

	// OnRoute, if set, gets the first links whose fragments are routes (see [IsRoute]), as absolute URLs.
	OnRoute func(url string)
}

// Extract returns the links of a page.
func Extract(ctx context.Context, page Source, opts Options) (Result, error) {
	wanted := linkTags
	if opts.Assets {
		wanted = everyTag
	}
	return extract(ctx, page, collect(page, opts, scan(page, wanted)))
}

// Base returns what the page's references are resolved against.
func Base(page Source) weburl.Base {
	return baseOf(page, collect(page, Options{}, scan(page, linkTags)))
}

// URLs returns only the URLs of a page's links. Use it for a page that Extract has
// accepted, because it does not apply the limits again.
func URLs(page Source) (urls []string) {
	c := collect(page, Options{}, scan(page, linkTags))
	base := baseOf(page, c)
	for _, ref := range c.targets {
		if url, err := base.Resolve(ref.URL); err == nil {
			urls = append(urls, url)
		}
	}
	return urls
}

func baseOf(page Source, c *collector) weburl.Base {
	base := weburl.NewBase(page.URL, page.Format.QueryEncoding())
	if c.hasBase {
		return base.Rebase(c.base)
	}
	return base
}

// extract resolves what c has collected. Two spellings may turn out to be one URL.
func extract(ctx context.Context, page Source, c *collector) (Result, error) {
	base := baseOf(page, c)
	if len(c.targets) > maxRefs {
		return Result{}, ErrTooMany
	}
	totalBytes := 0
	for _, ref := range c.takeAll() { // Each puts back one at most, so none is overwritten before it is read.
		if ref.URL == "" && !c.hasBase { // An empty reference, like a bare fragment, stays on the page.
			continue
		}
		if err := ctx.Err(); err != nil { // A long, odd reference can take milliseconds.
			return Result{}, err
		}
		url, err := base.Resolve(ref.URL)
		totalBytes += max(len(url), base.Len())
		if totalBytes > maxTotalBytes {
			return Result{}, ErrTooMany
		}
		if err != nil { // A mailto:, javascript: or malformed reference names nothing to fetch.
			continue
		}
		if ref.Asset {
			c.put(Target{URL: url, Asset: true})
		} else {
			c.put(Target{URL: url, NoFollow: ref.NoFollow || c.noFollow})
		}
	}
	for _, ref := range c.routes {
		address, route, _ := strings.Cut(ref, "#")
		if url, err := base.Resolve(address); err == nil {
			c.OnRoute(url + "#" + route)
		}
	}
	return Result{Targets: c.targets, Base: base, ReferrerPolicy: c.referrerPolicy}, nil
}
