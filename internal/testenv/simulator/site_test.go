package simulator_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler"
)

type nodeKind int

const (
	htmlPage nodeKind = iota
	image
	styleSheet
	redirect
	broken
)

// A shape says how a site's pages link to each other.
type shape int

const (
	tangle    shape = iota // At random.
	chain                  // Each only to the next.
	pagedList              // Every eighth is a list, which links to the next list and to the pages between.
)

// A node is one URL of a site.
type node struct {
	url        string
	host       int
	kind       nodeKind
	disallowed bool
	status     int // Of a redirect or a broken URL.
	target     *node
	links      []*node
	assets     []*node
	version    int

	// These are for a re-crawl that prunes.
	forbidden           bool    // It now answers 403.
	oldLinks, oldAssets []*node // What it led to before.
}

type hostRules struct {
	hasRobots    bool
	crawlDelay   time.Duration
	namesSitemap bool
}

// A site is a small web of a few hosts.
type site struct {
	hosts   []hostRules
	nodes   []*node
	byURL   map[string]*node
	seeds   []*node
	sitemap []*node // They are all on host 0.
}

func newSite(d dice) *site {
	s := &site{byURL: map[string]*node{}}
	shape := pick(d, tangle, tangle, chain, pagedList)
	for range pick(d, 1, 1, 2, 3) {
		rules := hostRules{hasRobots: !d.oneIn(4)}
		if rules.hasRobots {
			rules.crawlDelay, rules.namesSitemap = pick(d, 0, 0, 0, 250*time.Millisecond, 2*time.Second), d.oneIn(2)
		}
		s.hosts = append(s.hosts, rules)
	}
	if shape == tangle {
		s.addNodes(d)
		for _, n := range s.nodes {
			s.connect(d, n)
		}
	} else {
		s.addSeries(d, shape)
	}
	s.seeds = s.nodes[:1:1]
	if d.oneIn(3) {
		s.seeds = append(s.seeds, pick(d, s.nodes...))
	}
	for _, n := range s.nodes {
		if n.host == 0 && d.oneIn(3) {
			s.sitemap = append(s.sitemap, n)
		}
	}
	return s
}

func (s *site) addNodes(d dice) {
	count := map[nodeKind]int{}
	for i := range 3 + d.IntN(20) {
		n := &node{}
		if i > 0 { // The first seed is always a page.
			n.host = d.IntN(len(s.hosts))
			n.kind = pick(d, htmlPage, htmlPage, htmlPage, htmlPage, htmlPage, image, image, styleSheet, redirect, redirect, broken)
			n.disallowed = s.hosts[n.host].hasRobots && d.oneIn(12)
		}
		count[n.kind]++
		if n.kind == redirect && count[redirect] > 5 { // Longer chains pass the limit on redirects.
			n.kind = htmlPage
		}
		n.url = fmt.Sprintf("%s/%d", hostName(n.host), i)
		if n.disallowed {
			n.url = fmt.Sprintf("%s/private/%d", hostName(n.host), i)
		}
		s.nodes, s.byURL[n.url] = append(s.nodes, n), n
	}
}

// addSeries makes a chain or a paged list on host 0. Some of a list's items may be broken.
func (s *site) addSeries(d dice, shape shape) {
	perList, brokenOneIn := 1, 0
	if shape == pagedList {
		perList, brokenOneIn = 8, pick(d, 0, 2, 6)
	}
	var list *node
	for i := range 6 + d.IntN(20) {
		n := &node{url: fmt.Sprintf("%s/%d", hostName(0), i)}
		s.nodes = append(s.nodes, n)
		s.byURL[n.url] = n
		if list != nil {
			list.links = append(list.links, n)
		}
		if i%perList == 0 {
			list = n
		} else if brokenOneIn > 0 && d.oneIn(brokenOneIn) {
			n.kind = broken
			s.connect(d, n)
		}
	}
}

func (s *site) connect(d dice, n *node) {
	switch n.kind {
	case htmlPage:
		for range pick(d, 1, 2, 3, 4, 12) {
			n.links = append(n.links, pick(d, s.nodes...))
		}
		for range d.IntN(3) {
			n.assets = append(n.assets, pick(d, s.nodes...))
		}
	case styleSheet:
		n.assets = append(n.assets, pick(d, s.nodes...))
	case redirect: // It may lead to itself, and to another host only for an image.
		near := slices.DeleteFunc(slices.Clone(s.nodes), func(to *node) bool { return to.host != n.host && to.kind != image })
		n.status, n.target = pick(d, http.StatusMovedPermanently, http.StatusFound), pick(d, near...)
	case broken:
		n.status = pick(d, http.StatusNotFound, http.StatusInternalServerError, http.StatusServiceUnavailable, 522)
	}
}

// loops reports whether redirects lead from n back to n.
func (n *node) loops() bool {
	at := n.target
	for hops := 0; at != nil && at != n && hops < 10; hops++ {
		at = at.target
	}
	return at == n
}

// answer is what a healthy server says. session is added to every link.
func (s *site) answer(req *crawler.Request, host int, session string) *crawler.Response {
	rules, path := s.hosts[host], strings.TrimPrefix(req.URL, hostName(host))
	switch n := s.byURL[req.URL]; {
	case n != nil:
		return n.answer(req, session)
	case strings.HasSuffix(path, resultPath):
		return &crawler.Response{}
	case path == "/robots.txt" && rules.hasRobots:
		body := fmt.Sprintf("User-agent: *\nDisallow: /private/\nCrawl-delay: %v\n", rules.crawlDelay.Seconds())
		if rules.namesSitemap && host == 0 {
			body += "Sitemap: " + hostName(0) + "/map.xml\n"
		}
		return &crawler.Response{Body: []byte(body)}
	case req.URL == s.sitemapURL():
		return &crawler.Response{Body: []byte("<urlset>" + list("<url><loc>%s</loc></url>", s.sitemap, session) + "</urlset>")}
	}
	return &crawler.Response{Status: http.StatusNotFound}
}

func (s *site) sitemapURL() string {
	if s.hosts[0].namesSitemap {
		return hostName(0) + "/map.xml"
	}
	return hostName(0) + "/sitemap.xml"
}

func (n *node) answer(req *crawler.Request, session string) *crawler.Response {
	etag, contentType, body := fmt.Sprint(n.version), "image/png", ""
	switch {
	case n.forbidden:
		return &crawler.Response{Status: http.StatusForbidden}
	case n.kind == broken:
		return &crawler.Response{Status: n.status}
	case n.kind == redirect:
		return &crawler.Response{Status: n.status, Header: http.Header{"Location": {n.target.url}}}
	case req.Header.Get("If-None-Match") == etag:
		return &crawler.Response{Status: http.StatusNotModified}
	case n.kind == styleSheet:
		contentType, body = "text/css", list("p{background:url(%s)}", n.assets, session)
	case n.kind == htmlPage:
		contentType, body = "text/html; charset=utf-8", list(`<a href="%s">`, n.links, session)+list(`<img src="%s">`, n.assets, session)
	}
	return &crawler.Response{Header: http.Header{"Content-Type": {contentType}, "Etag": {etag}}, Body: []byte(body + etag)}
}

func list(format string, nodes []*node, suffix string) string {
	var b strings.Builder
	for _, n := range nodes {
		fmt.Fprintf(&b, format, n.url+suffix)
	}
	return b.String()
}

func (s *site) String() string {
	text := fmt.Sprintf("hosts %+v\nseeds %s\nsitemap %s\n", s.hosts, list("%s ", s.seeds, ""), list("%s ", s.sitemap, ""))
	for _, n := range s.nodes {
		text += fmt.Sprintf("%s kind %d status %d links: %sassets: %s", n.url, n.kind, n.status, list("%s ", n.links, ""), list("%s ", n.assets, ""))
		if n.target != nil {
			text += "to " + n.target.url
		}
		text += "\n"
	}
	return text
}
