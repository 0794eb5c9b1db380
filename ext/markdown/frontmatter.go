package markdown

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/weburl"
)

// frontMatter returns the YAML at the top of a page's file. It has nothing of the
// crawl, such as its time, so that an unchanged page gives the same file.
func frontMatter(page *crawler.Page, root crawler.Element) string {
	// Page.Meta lacks the author, and would parse a Page that no crawl made once more.
	meta := dom.ReadMetadata(root.Node)
	author := joinNames(metaValues(meta, "author", "article:author", "citation_author", "dc.creator", "dcterms.creator"))
	published := firstMeta(meta, "article:published_time", "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued")
	if author == "" || published == "" {
		linked := readLinkedData(meta.JSONLD)
		author = cmp.Or(author, linked.author())
		published = cmp.Or(published, linked.published())
	}

	// Each of Go's escapes for valid UTF-8 means the same in YAML.
	text := fmt.Sprintf("---\ntitle: %q\nurl: %q\n", title(root.Node), page.URL)
	for _, field := range []dom.Pair{
		{Name: "author", Value: author},
		{Name: "published", Value: published},
		{Name: "description", Value: firstMeta(meta, "description", "og:description")},
		{Name: "canonical", Value: canonical(page, root, meta)},
	} {
		if value := oneLine(field.Value); value != "" {
			text += fmt.Sprintf("%s: %q\n", field.Name, value)
		}
	}
	return text + "---\n"
}

// ownFrontMatter matches what frontMatter writes, and captures the quoted URL.
var ownFrontMatter = regexp.MustCompile(`\A---\ntitle: .*\nurl: (.*)\n(?:(?:author|published|description|canonical): ".*"\n)*---\n`)

// hasFrontMatterOf reports whether a file starts as one that was written for url.
func hasFrontMatterOf(data []byte, url string) bool {
	m := ownFrontMatter.FindSubmatch(data)
	return m != nil && string(m[1]) == strconv.Quote(url)
}

func title(root *html.Node) string {
	for n := range root.Descendants() {
		if n.DataAtom == atom.Title && n.Namespace == "" {
			if t := dom.Text(n); t != "" {
				return t
			}
			break
		}
	}
	return dom.Text(find(root, atom.H1))
}

// metaValues returns the contents of the meta elements that have the first of the
// names that the page uses. It passes over a URL, such as that of an author's profile.
func metaValues(meta dom.Metadata, names ...string) []string {
	for _, name := range names {
		var values []string
		for _, m := range meta.Metas {
			if m.Name == name && m.Value != "" && !isWebURL(m.Value) {
				values = append(values, m.Value)
			}
		}
		if values != nil {
			return values
		}
	}
	return nil
}

// firstMeta returns the first of metaValues, or "".
func firstMeta(meta dom.Metadata, names ...string) string {
	return cmp.Or(metaValues(meta, names...)...)
}

// joinNames lists each name once. A name may hold a comma, as in "Roe, Ann".
func joinNames(names []string) string {
	seen := map[string]bool{"": true}
	var unique []string
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			unique = append(unique, name)
		}
	}
	return strings.Join(unique, "; ")
}

func isWebURL(s string) bool {
	return strings.HasPrefix(s, "http://") || strings.HasPrefix(s, "https://")
}

// canonical returns the same URL as [crawler.Meta.Canonical].
func canonical(page *crawler.Page, root crawler.Element, meta dom.Metadata) string {
	ref := links.InHeader(page.Header, "canonical")
	for _, link := range meta.Links {
		if link.Value != "" && links.HasWord(link.Name, "canonical") {
			root.Node = withAttr("href", link.Value)
			ref = root.URL("href") // A base element applies to this, but not to a header.
			break
		}
	}
	if ref == "" {
		return ""
	}
	url, err := weburl.NewBase(page.URL, nil).Resolve(ref)
	if err != nil || weburl.TooLong(url) {
		return "" // The page states no URL that can be used.
	}
	return url
}
