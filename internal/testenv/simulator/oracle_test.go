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
}

// reachable returns the URLs of the pages that a crawl reads.
func reachable(s *site, p plan, forgetful bool) map[string]bool {
	o := oracle{site: s, plan: p, distance: map[*node]int{}, shown: map[*node]bool{}}
	o.explore()
	if forgetful {
		o = oracle{site: s, plan: p, distance: map[*node]int{}, shown: map[*node]bool{}, forgetful: true, linked: o.distance}
		o.explore()
	}
	urls := map[string]bool{}
	for n := range o.distance {
		if n.kind != redirect && n.kind != broken && o.mayRequest(n) && !p.declines(n) {
			urls[n.url] = true
		}
	}
	return urls
}

// distances returns how many links lead to each URL that a crawl meets.
func distances(s *site, p plan) map[*node]int {
	o := oracle{site: s, plan: p, distance: map[*node]int{}, shown: map[*node]bool{}}
	o.explore()
	return o.distance
}

func (o *oracle) explore() {
	for _, n := range o.site.seeds {
		o.reach(n, 0, false)
	}
	if o.plan.sitemaps {
		for _, n := range o.site.sitemap {
			o.reach(n, 0, false)
		}
	}
}

func (o *oracle) mayRequest(n *node) bool { return !n.disallowed || o.plan.ignoreRobots }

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
	if !o.mayRequest(n) {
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
