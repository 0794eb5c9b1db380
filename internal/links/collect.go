package links

import (
	"bytes"
	"iter"
	"strings"

	"golang.org/x/net/html/atom"
)

// A collector gathers those of a page's references that a crawl follows.
type collector struct {
	Options
	list // Its URLs are as the page wrote them.

	base           string
	hasBase        bool
	noFollow       bool // The whole page asks crawlers not to follow its links.
	referrerPolicy string
	routes         []string // The links for OnRoute, as the page wrote them.
}

// collect reads a page. It takes the page's tags as an argument so that tests can
// compare the scanner with the tokenizer.
func collect(page Source, opts Options, tags iter.Seq[*Tag]) *collector {
	// Room for the links of a usual page saves growing in many small steps.
	const usualLinks, shortestLink = 28, len("<a href=x>")
	room := min(usualLinks, len(page.Text)/shortestLink)
	c := &collector{Options: opts, list: newList(room)}
	for _, directives := range page.Header.Values("X-Robots-Tag") {
		c.noFollow = c.noFollow || Directs(directives, c.Agent, "nofollow")
	}
	if !page.Format.Kind.IsHTML() {
		c.add(File(page.Format.Kind, page.Text), false)
		return c
	}
	c.add(InRefreshHeader(page.Header), false)
	for tag := range tags {
		if !tag.InTemplate {
			c.addTag(tag)
		}
	}
	return c
}

func (c *collector) addTag(t *Tag) {
	if t.Name == atom.Meta {
		c.readMeta(t)
	}
	for i := range t.Attrs {
		a := &t.Attrs[i]
		if syntax, kind := t.roleOf(a); syntax != None {
			c.add(Passage{a.Value(), syntax, kind}, kind == Link && isNoFollow(t))
		}
	}
	if t.HasText && c.Assets {
		c.add(t.InText(), false)
	}
}

func isNoFollow(t *Tag) bool {
	rel := t.Get("rel")
	return rel != "" && HasWord(rel, "nofollow")
}

func (c *collector) readMeta(t *Tag) {
	name := t.Get("name")
	if strings.EqualFold(name, "referrer") {
		c.referrerPolicy = t.Get("content")
	}
	if Addresses(name, c.Agent) && Directs(t.Get("content"), c.Agent, "nofollow") {
		c.noFollow = true
	}
}

func (c *collector) add(p Passage, noFollow bool) {
	switch {
	case len(c.targets) > maxRefs: // The page will be refused.
	case p.Kind == Link: // Most are, and their text is the URL.
		c.addLink(p.Text, noFollow)
	case p.Kind == Frame, p.Kind == Refresh:
		for ref := range p.Refs() {
			c.addLink(ref.URL, false)
		}
	case p.Kind == BaseURL && !c.hasBase:
		c.base = string(p.Text)
		c.hasBase = true
	case p.Kind.IsAsset() && c.Assets:
		for ref := range p.Refs() {
			c.put(Target{URL: string(bytes.Trim(ref.URL, htmlSpace)), Asset: true})
		}
	}
}

func (c *collector) addLink(ref []byte, noFollow bool) {
	if i := bytes.IndexByte(ref, '#'); i >= 0 {
		if c.OnRoute != nil && len(c.routes) < maxRoutes && IsRoute(ref[i+1:]) {
			c.routes = append(c.routes, string(ref))
		}
		// Space before a fragment belongs to the URL, and the fragment protects it.
		if i == 0 || ref[i-1] > ' ' {
			ref = ref[:i]
		}
	}
	// Links repeat a lot, and looking one up needs no copy of its text.
	if i, isListed := c.links[string(ref)]; isListed {
		c.repeat(i, noFollow)
		return
	}
	c.append(Target{URL: string(ref), NoFollow: noFollow})
}

// A list holds each URL once as a link and once as an asset, at most.
type list struct {
	targets       []Target
	links, assets map[string]int // These give the place of each URL in targets.
}

func newList(size int) list {
	return list{targets: make([]Target, 0, size), links: make(map[string]int, size), assets: map[string]int{}}
}

func (l *list) placesOf(t Target) map[string]int {
	if t.Asset {
		return l.assets
	}
	return l.links
}

func (l *list) put(t Target) {
	if i, isListed := l.placesOf(t)[t.URL]; isListed {
		l.repeat(i, t.NoFollow)
		return
	}
	l.append(t)
}

func (l *list) append(t Target) {
	l.placesOf(t)[t.URL] = len(l.targets)
	l.targets = append(l.targets, t)
}

// repeat notes another link to targets[i]. A URL is nofollow only if all its links are.
func (l *list) repeat(i int, noFollow bool) {
	l.targets[i].NoFollow = l.targets[i].NoFollow && noFollow
}

// takeAll empties the list, and returns what it held. The list keeps that memory, so each
// later put overwrites the earliest target that is left.
func (l *list) takeAll() []Target {
	all := l.targets
	l.targets = all[:0]
	clear(l.links)
	clear(l.assets)
	return all
}
