package crawler

import (
	"cmp"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/sitemap"
)

// An Entry is one URL that a sitemap or a feed lists.
type Entry struct {
	URL   string // It is absolute.
	Title string // It is plain text. Most sitemaps have none.

	// Modified is the entry's lastmod or, in a feed, when it was updated or else published.
	// A date with no zone is taken as UTC. It is zero if there is no valid date.
	Modified time.Time
}

// Entries returns what a sitemap, a sitemap index or an RSS or Atom feed lists, in order.
// Any other page has none. They are not followed unless you add them to [Page.Links].
//
// If the list is damaged, Entries returns those that it could read, and an error. A handler
// that returns that error fails only this page, as with an [*Error].
func (p *Page) Entries() ([]Entry, error) {
	if !sitemap.Is(p.Body) {
		return nil, nil
	}
	list, parseErr := sitemap.Parse(p.Body)
	listed, resolveErr := sitemap.Resolve(p.URL, list.Entries)

	var entries []Entry
	for _, e := range listed {
		entry := Entry{URL: e.URL, Title: e.Title, Modified: e.Modified()}
		if _, fragment, ok := strings.Cut(e.Ref, "#"); ok { // A feed may list the parts of one page.
			entry.URL += "#" + fragment
		}
		entries = append(entries, entry)
	}
	if err := cmp.Or(parseErr, resolveErr); err != nil {
		return entries, pageError{err}
	}
	return entries, nil
}
