// Package links finds the links of a page: those that a browser would let a
// reader follow and, on request, those that it would load to display the page.
package links

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// maxTotalBytes bounds the links of one page. Short references against a long
// base could otherwise multiply a page's size by hundreds.
const maxTotalBytes = 128 << 20

// ErrTooMany reports a page whose links pass the limit.
var ErrTooMany = fmt.Errorf("its links come to more than %d MiB", maxTotalBytes>>20)

// A Link is the root package's Link, field for field.
type Link struct {
	URL      string
	Data     string
	Asset    bool
	NoFollow bool
}

// Options say which links are wanted, and by whom.
type Options struct {
	Assets bool
	Agent  string // the product token that robots directives may address
}

// A Source is a fetched page.
type Source struct {
	URL    string // canonical
	Header http.Header
	Format text.Format
	Text   []byte // the body as UTF-8
}

// Extract returns the links of a page in document order, and the base that
// they were resolved against.
func Extract(page Source, opts Options) ([]Link, weburl.Base, error) {
	return extract(page, opts, scan)
}

// extract takes the quick way to read HTML as an argument so that tests can
// compare it with the tokenizer alone.
func extract(page Source, opts Options, quick func([]byte, *collector) bool) ([]Link, weburl.Base, error) {
	c := newCollector(page, opts)
	switch kind := page.Format.Kind; {
	case kind.IsHTML():
		if !quick(page.Text, c) {
			c = newCollector(page, opts)
			tokenize(page.Text, c)
		}
	case kind == text.CSS && opts.Assets:
		c.addCSS(page.Text)
	}

	base := weburl.NewBase(page.URL, page.Format.QueryEncoding())
	if c.hasBase {
		base = base.Rebase(c.base)
	}
	list := newList(len(c.refs))
	for _, ref := range c.refs {
		// An empty reference, like a bare fragment, stays on the page.
		if ref.URL == "" && (!c.hasBase || ref.Asset) {
			continue
		}
		ref.NoFollow = !ref.Asset && (ref.NoFollow || c.noFollow)
		list.resolve(base, ref)
		if list.bytes > maxTotalBytes {
			return nil, base, ErrTooMany
		}
	}
	return list.links, base, nil
}

// Revise returns links that a caller may have edited in the form that Extract
// gives: resolved, with no repeats, and without those that name nothing to fetch.
func Revise(edited []Link, base weburl.Base) []Link {
	list := newList(len(edited))
	for _, l := range edited {
		if weburl.TooLong(l.URL) {
			list.add(l)
		} else {
			list.resolve(base, l)
		}
	}
	return list.links
}

// A list holds each URL once as a link and once as an asset, at most.
type list struct {
	links         []Link
	pages, assets map[string]int // index into links
	bytes         int
}

func newList(size int) *list {
	return &list{links: make([]Link, 0, size), pages: make(map[string]int, size), assets: map[string]int{}}
}

func (l *list) resolve(base weburl.Base, link Link) {
	// mailto:, javascript: and malformed references name nothing to fetch.
	if u, err := base.Resolve(link.URL); err == nil {
		link.URL = u
		l.add(link)
	}
}

func (l *list) add(link Link) {
	index := l.pages
	if link.Asset {
		index = l.assets
	}
	if i, ok := index[link.URL]; ok {
		first := &l.links[i]
		first.NoFollow = first.NoFollow && link.NoFollow
		if first.Data == "" {
			first.Data = link.Data
		}
		return
	}
	index[link.URL] = len(l.links)
	l.links = append(l.links, link)
	l.bytes += len(link.URL)
}

// forbidsFollowing reads robots directives such as "noindex, nofollow" or, in
// an X-Robots-Tag header, "somebot: nofollow".
func forbidsFollowing(directives, agent string) bool {
	addressed := true
	for directive := range strings.SplitSeq(strings.ToLower(directives), ",") {
		if name, rest, ok := strings.Cut(directive, ":"); ok {
			name = strings.TrimSpace(name)
			// Some directives take a value, and the value of one is a date.
			if strings.HasPrefix(name, "max-") || name == "unavailable_after" || strings.Contains(name, " ") {
				continue
			}
			addressed, directive = name == "*" || strings.EqualFold(name, agent), rest
		}
		if addressed && (hasWord(directive, "nofollow") || hasWord(directive, "none")) {
			return true
		}
	}
	return false
}

func hasWord(words, word string) bool {
	for w := range strings.FieldsSeq(words) {
		if strings.EqualFold(w, word) {
			return true
		}
	}
	return false
}
