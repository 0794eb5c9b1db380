package markdown

import (
	"fmt"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
)

// checkWanted returns ErrPassedOver for a page that the options leave out.
func (o Options) checkWanted(page *crawler.Page, root crawler.Element) error {
	if !o.SkipNoIndex && !o.SkipNonCanonical {
		return nil
	}
	noIndex, canonical := false, ""
	for _, directives := range page.Header.Values("X-Robots-Tag") {
		noIndex = noIndex || forbidsIndexing(directives)
	}
	walk(root.Node, func(n *html.Node) bool {
		if n.DataAtom == atom.Meta && strings.EqualFold(attr(n, "name"), "robots") {
			noIndex = noIndex || forbidsIndexing(attr(n, "content"))
		}
		if n.DataAtom == atom.Link && canonical == "" && strings.EqualFold(strings.TrimSpace(attr(n, "rel")), "canonical") {
			link := root
			link.Node = n
			canonical, _, _ = strings.Cut(link.URL("href"), "#")
		}
		return true
	})
	switch {
	case o.SkipNoIndex && noIndex:
		return fmt.Errorf("%w: it is noindex", ErrPassedOver)
	case o.SkipNonCanonical && canonical != "" && canonical != page.URL:
		return fmt.Errorf("%w: its canonical URL is %q", ErrPassedOver, canonical)
	}
	return nil
}

// forbidsIndexing reads directives such as "noindex, follow". It stops at those
// for one robot, such as "somebot: noindex".
func forbidsIndexing(directives string) bool {
	for directive := range strings.SplitSeq(strings.ToLower(directives), ",") {
		directive = strings.TrimSpace(directive)
		if directive == "noindex" || directive == "none" {
			return true
		}
		if name, _, ok := strings.Cut(directive, ":"); ok && !strings.HasPrefix(name, "max-") && name != "unavailable_after" {
			return false
		}
	}
	return false
}
