package sitemap

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/weburl"
)

// An Entry is one URL of a sitemap or a feed.
type Entry struct {
	Ref   string // The URL as it was written.
	URL   string // Its canonical spelling. [Resolve] sets it.
	Title string

	// These are as they were written. Only a lastmod says that a page has not changed since.
	LastMod  string
	FeedDate string
}

// Modified returns the entry's date, or the zero time if it has no valid one.
func (e Entry) Modified() time.Time {
	date := cmp.Or(e.LastMod, e.FeedDate)
	if date == "" {
		return time.Time{}
	}
	return parseDate(date)
}

// Resolve returns the entries that name web pages, each with its URL. The error counts the
// others, unless they are plainly not meant as pages.
func Resolve(sitemapURL string, entries []Entry) (resolved []Entry, _ error) {
	// Entries must be absolute. A relative one is forgiven, but it starts from the
	// root. Otherwise a long sitemap URL would be copied into every entry.
	base := weburl.NewBase(weburl.Origin(sitemapURL)+"/", nil)
	var bad []string
	for _, entry := range entries {
		var err error
		entry.URL, err = base.Resolve(entry.Ref)
		if err == nil {
			resolved = append(resolved, entry)
		} else if !namesNoPage(entry.Ref) {
			bad = append(bad, entry.Ref)
		}
	}
	if bad != nil {
		return resolved, fmt.Errorf("the entry %.200q is not an http or https URL (%d of %d are not)", weburl.Redact(bad[0]), len(bad), len(entries))
	}
	return resolved, nil
}

// namesNoPage reports whether ref is plainly not meant as a web page, so that
// nothing is lost by passing over it.
func namesNoPage(ref string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(ref), ":")
	return slices.Contains([]string{"file", "ftp", "mailto", "tel", "javascript"}, scheme)
}

// details collects the title and the dates of one entry. They are read beside its links,
// so a damaged title cannot hide one.
type details struct {
	title, updated, published []byte
	titleIsHTML               bool

	open xml.Name // The element whose text is being read,
	into *[]byte  // and the field that gets it. It is nil between such elements.
}

// start is given an element of the entry. ownName is "" if that belongs to an extension.
func (d *details) start(ownName string, e xml.StartElement) {
	var field *[]byte
	switch name := strings.ToLower(e.Name.Local); {
	case ownName == "title":
		field = &d.title
	case name == "updated" || name == "modified":
		field = &d.updated
	case name == "pubdate" || name == "published" || name == "date": // The last is RSS 1.0's dc:date.
		field = &d.published
	}
	if field == nil || len(*field) > 0 { // The first of each kind counts.
		return
	}
	d.open = e.Name
	d.into = field
	if field == &d.title {
		d.titleIsHTML = attr(e, "type") == "html"
	}
}

func (d *details) addText(text []byte) {
	if d.into != nil {
		*d.into = append(*d.into, text...)
	}
}

func (d *details) end(name xml.Name) {
	if name == d.open {
		d.into = nil
	}
}

func (d *details) entry() Entry {
	title := string(d.title)
	if d.titleIsHTML {
		title = withoutMarkup(title)
	}
	return Entry{
		Title:    strings.Join(strings.Fields(title), " "),
		FeedDate: cmp.Or(strings.TrimSpace(string(d.updated)), strings.TrimSpace(string(d.published))),
	}
}

func withoutMarkup(markup string) string {
	var text strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(markup))
	for {
		switch tokens.Next() {
		case html.ErrorToken: // A string can fail only by ending.
			return text.String()
		case html.TextToken:
			text.Write(tokens.Text())
		}
	}
}
