package simulator_test

import (
	"math"
	"slices"
)

// onlyShown is the distance of a URL that pages show and none links to.
const onlyShown = math.MaxInt

// An oracle works out which URLs a crawl must read. It knows the whole site, and
// shares no code with the crawler.
type oracle struct {
	site *site
	plan plan

	distance map[*node]int
	shown    map[*node]bool

	// forgetful leaves out what the crawler promises only within one run: that a URL
	// which is both linked and shown may redirect out of scope.
	forgetful bool
	linked    map[*node]int

	// blocked holds the URLs that lead nowhere, because they have failed.
	blocked map[string]bool
}

// meet returns the URLs that a crawl comes to, and how many links lead to each. It gets
// no further from those that are blocked.
func meet(s *site, p plan, forgetful bool, blocked map[string]bool) map[*node]int {
	o := oracle{site: s, plan: p, distance: map[*node]int{}, shown: map[*node]bool{}, blocked: blocked}
	o.explore()
	if forgetful {
		o.forgetful, o.linked = true, o.distance
		o.distance, o.shown = map[*node]int{}, map[*node]bool{}
		o.explore()
	}
	return o.distance
}

// reachable returns the URLs of the pages that a crawl reads.
func reachable(s *site, p plan, forgetful bool, blocked map[string]bool) map[string]bool {
	urls := map[string]bool{}
	for n := range meet(s, p, forgetful, blocked) {
		isPage := n.kind != redirect && n.kind != broken
		if isPage && p.mayRequest(n) && !p.declines(n) && !blocked[n.url] {
			urls[n.url] = true
		}
	}
	return urls
}

func (o *oracle) explore() {
	for _, n := range o.site.seeds {
		o.reach(n, 0, false)
	}
	if o.plan.sitemaps && !o.blocked[o.site.sitemapURL()] {
		for _, n := range o.site.sitemap {
			o.reach(n, 0, false)
		}
	}
}

func (p plan) mayRequest(n *node) bool { return !n.disallowed || p.ignoreRobots }

func (o *oracle) reach(n *node, distance int, shown bool) {
	if o.forgetful && o.linked[n] != onlyShown {
		shown = false
	}
	old, known := o.distance[n]
	if known && old <= distance && (o.shown[n] || !shown) {
		return
	}
	if known {
		distance = min(distance, old)
	}
	o.distance[n], o.shown[n] = distance, shown || o.shown[n]
	if !o.plan.mayRequest(n) || o.blocked[n.url] {
		return
	}
	if to := n.target; to != nil {
		hasSeed := slices.ContainsFunc(o.plan.givenSeeds(o.site), func(seed *node) bool { return seed.host == to.host })
		if o.plan.anyHost || to.host == n.host || hasSeed {
			o.reach(to, distance, o.shown[n])
		} else if o.shown[n] {
			o.reach(to, onlyShown, true)
		}
	}
	for _, asset := range n.assets {
		if o.plan.assets && (distance != onlyShown || n.kind == styleSheet) {
			o.reach(asset, onlyShown, true)
		}
	}
	for _, to := range n.links {
		if distance < o.plan.maxDepth && (o.plan.anyHost || to.host == n.host) {
			o.reach(to, distance+1, false)
		}
	}
}
