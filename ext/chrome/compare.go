package chrome

import (
	"context"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// A parsedPage is a page as the crawler would read it.
type parsedPage struct {
	url   string
	base  weburl.Base
	root  *html.Node
	links []links.Target
}

func parse(ctx context.Context, url string, resp *crawler.Response) (parsedPage, error) {
	source := links.NewSource(url, resp.Header, resp.Body)
	found, err := links.Extract(ctx, source, links.Options{})
	if err != nil {
		return parsedPage{}, err
	}
	root, err := dom.Parse(source.Text, dom.NewLimit(ctx, timeLeft(ctx)))
	if err != nil {
		return parsedPage{}, err
	}
	return parsedPage{url: url, base: found.Base, root: root, links: found.Targets}, nil
}

// addsContent reports whether resp, which the browser made of plain, has a word or
// a link that plain lacks. What scripts take away is no loss to a crawl.
func addsContent(ctx context.Context, plain parsedPage, resp *crawler.Response) (bool, error) {
	if !status.IsPage(resp.Status) { // A script has left for another page.
		return true, nil
	}
	rendered, err := parse(ctx, plain.url, resp)
	if err != nil {
		return false, err
	}
	return addsLinks(plain, rendered) || addsWords(plain, rendered), nil
}

func addsLinks(plain, rendered parsedPage) bool {
	known := map[string]bool{plain.url: true} // A link to a #fragment leads nowhere new.
	for _, link := range plain.links {
		known[link.URL] = true
	}
	for _, link := range rendered.links {
		if !known[link.URL] {
			return true
		}
	}
	return false
}

// addsWords compares counts, since a price of 10 may be on a page that says 10 elsewhere.
func addsWords(plain, rendered parsedPage) bool {
	before := map[string]int{}
	countWords(before, plain.root)
	after := map[string]int{}
	countWords(after, rendered.root)
	for word, count := range after {
		if count > before[word] {
			return true
		}
	}
	return false
}

// countWords counts the runs of letters and digits in n. So an ornament such as ¶ is no word.
func countWords(counts map[string]int, n *html.Node) {
	if n.Type == html.TextNode {
		for word := range strings.FieldsFuncSeq(n.Data, partsWords) {
			counts[word]++
		}
	}
	if isUnseen(n) {
		return
	}
	for child := range n.ChildNodes() {
		countWords(counts, child)
	}
}

func partsWords(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }

func isUnseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Noscript:
		return true
	case atom.Template:
		_, isShadowRoot := dom.Attr(n, "shadowrootmode")
		return !isShadowRoot
	}
	return false
}
