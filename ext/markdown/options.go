package markdown

import (
	"fmt"
	"strings"

	"github.com/crawler/crawler/internal/dom"
)

// Options say what is kept of a page. The zero value is ready to use.
type Options struct {
	// Selector is a CSS selector for the content to keep. A page in which it
	// matches nothing is an error. By default the content is the page's main
	// element or, if it has none, its body.
	Selector string

	// Content says how the content is chosen. With a Selector, it is chosen from
	// what the Selector matches. [Clean] suits most sites.
	Content Content

	// Remove is a CSS selector for elements to leave out, such as ".ad, #comments".
	Remove string

	// NoLinkTargets writes a link as its text and an image as its alt text.
	NoLinkTargets bool

	// SkipNoIndex passes over a page that asks not to be indexed.
	SkipNoIndex bool

	// SkipNonCanonical passes over a page that names another URL as canonical.
	SkipNonCanonical bool
}

// Content is a way to choose the content of a page.
type Content int

const (
	// Main keeps the main element, or else the body, without the navigation and
	// the controls that HTML marks as such. It loses the least.
	Main Content = iota
	// Clean also leaves out what looks like clutter: sidebars, banners, sharing
	// buttons and lists of links. It suits pages of any kind.
	Clean
	// Article keeps what the Readability algorithm takes for the article. It suits
	// news and blogs, and can lose much of any other page.
	Article
)

// String returns "main", "clean" or "article".
func (c Content) String() string {
	switch c {
	case Main:
		return "main"
	case Clean:
		return "clean"
	case Article:
		return "article"
	}
	return fmt.Sprintf("Content(%d)", int(c))
}

// MarshalText returns the same name as [Content.String].
func (c Content) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads "main", "clean" or "article", in any letter case.
func (c *Content) UnmarshalText(text []byte) error {
	for known := Main; known <= Article; known++ {
		if strings.EqualFold(strings.TrimSpace(string(text)), known.String()) {
			*c = known
			return nil
		}
	}
	return fmt.Errorf("markdown: unknown content %q: want main, clean or article", text)
}

// check returns an error for options that no page could be converted with.
func (o Options) check() error {
	if o.Content < Main || o.Content > Article {
		return fmt.Errorf("markdown: unknown %v: want Main, Clean or Article", o.Content)
	}
	for _, css := range []string{o.Selector, o.Remove} {
		if _, err := dom.Compile(css); css != "" && err != nil {
			return fmt.Errorf("markdown: %w", err)
		}
	}
	return nil
}
