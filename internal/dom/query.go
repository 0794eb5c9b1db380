package dom

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/weburl"
)

// URL returns an attribute as an absolute URL with its fragment. It returns a
// value that is not a web URL as it was written.
func URL(n *html.Node, attr string, base weburl.Base) string {
	ref, ok := Attr(n, attr)
	u, err := base.Resolve(ref)
	if !ok || err != nil || weburl.TooLong(u) {
		return ref
	}
	if _, fragment, ok := strings.Cut(ref, "#"); ok {
		u += "#" + strings.TrimSpace(fragment)
	}
	return u
}

// A Query picks text out of a page: the text of the elements that a selector
// matches or, written as "a.next@href", one of their attributes.
type Query struct {
	spec, attr string
	selector   Selector
}

var attrSuffix = regexp.MustCompile(`@([\w:.-]+)\s*$`)

// ParseQuery returns the Query that spec describes.
func ParseQuery(spec string) (Query, error) {
	css, attr := cutAttr(spec)
	selector, err := Compile(css)
	return Query{spec: spec, attr: attr, selector: selector}, err
}

// cutAttr splits "a.next@href" into its selector and its attribute, which may be "".
func cutAttr(spec string) (css, attr string) {
	m := attrSuffix.FindStringSubmatch(spec)
	if m == nil {
		return spec, ""
	}
	return strings.TrimSuffix(spec, m[0]), strings.ToLower(m[1])
}

func (q Query) value(n *html.Node, base weburl.Base) (string, bool) {
	value, ok := Attr(n, q.attr)
	switch q.attr {
	case "":
		return Text(n), true
	case "href", "src":
		return URL(n, q.attr, base), ok
	}
	return value, ok
}

// A Match is a piece of text, and the spec of the Query that picked it.
type Match struct{ Query, Text string }

// maxMatchBytes limits a page's matches. Nested elements each repeat their
// text, so the matches can be far larger than the page.
const maxMatchBytes = 128 << 20

func matchSizeError() error {
	return SizeError(fmt.Sprintf("its selected text comes to more than %d MiB", maxMatchBytes>>20))
}

// Matches returns what each of the queries picks from root. They share one timeout.
func Matches(root *html.Node, base weburl.Base, queries []Query, limit *Limit) (matches []Match, err error) {
	w := limit.start()
	defer w.timer.Stop()
	size := 0
	for _, q := range queries {
		nodes, err := q.selector.find(root, w)
		for i := 0; i < len(nodes) && !w.stopped(); i++ {
			text, ok := q.value(nodes[i], base)
			size += len(text)
			if size > maxMatchBytes {
				return nil, matchSizeError()
			}
			if ok {
				matches = append(matches, Match{q.spec, text})
			}
		}
		if err := cmp.Or(err, w.err); err != nil {
			return nil, fmt.Errorf("selector %q: %w", q.spec, err)
		}
	}
	return matches, nil
}
