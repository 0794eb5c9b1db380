package simulator_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// crawlToPrune takes pages and links off the site, and crawls it once more with WithPrune.
func (s *simulation) crawlToPrune() {
	time.Sleep(2 * time.Hour) // Any pause is over.
	saved := s.saved()
	s.site.shrink(s.dice)

	var f faults
	opts := []crawler.Option{crawler.WithPrune()}
	switch s.dice.IntN(4) {
	case 0:
		f.outage = newOutage(s.dice, len(s.site.hosts))
		f.flakyOneIn = pick(s.dice, 0, 3)
	case 1:
		f.outage = outage{
			afterPages:  pick(s.dice, 0, 1, 2, 5),
			length:      pick(s.dice, 100*time.Millisecond, 5*time.Second, time.Hour),
			status:      pick(s.dice, http.StatusOK, http.StatusNotFound),
			keepsRobots: true,
		}
	default:
		opts = append(opts, crawler.WithMaxPrune(-1))
	}
	s.handled, s.final, s.rejected = map[string]bool{}, map[string]bool{}, map[string]bool{}
	s.group = &crawler.HostGroup{}
	s.journal.note("prune", fmt.Sprintf("%+v", f))
	s.network.beginRun(f, false, false)
	r := s.run(f, s.newState(), false, opts)

	var removed []string
	for _, e := range crawlertest.Events[*crawler.Removed](crawlertest.Result{Events: r.events}) {
		removed = append(removed, e.URL)
	}
	s.checkNothingAliveWent(r, saved, removed)
	if f == (faults{}) && r.err == nil {
		s.checkAllThatLeftWent(saved)
	}
}

func (s *simulation) saved() map[string]bool {
	urls := map[string]bool{}
	for url, err := range s.store.URLs(context.Background()) {
		require.NoError(s.t, err)
		urls[url] = true
	}
	return urls
}

// shrink makes some pages answer 404 or 403, and drops some links. The seeds stay.
func (s *site) shrink(d dice) {
	mend := !d.oneIn(4) // A page that answers 5xx stops all pruning.
	for _, n := range s.nodes {
		n.oldLinks, n.oldAssets = n.links, n.assets
		switch {
		case n.kind == broken && mend:
			n.status = http.StatusNotFound
		case n.kind != htmlPage:
		case !slices.Contains(s.seeds, n) && d.oneIn(12):
			n.kind, n.status, n.links, n.assets = broken, http.StatusNotFound, nil, nil
		case !slices.Contains(s.seeds, n) && d.oneIn(8):
			n.forbidden = true
		case len(n.links) > 1 && d.oneIn(3):
			n.links = n.links[1:]
			n.version++
		}
	}
}

func (s *simulation) checkNothingAliveWent(r run, saved map[string]bool, removed []string) {
	for _, e := range r.failures() {
		mayPass := e.Status == 0 || e.Status == http.StatusTooManyRequests || e.Status >= http.StatusInternalServerError
		if mayPass && s.site.byURL[e.URL] != nil && len(removed) > 0 {
			s.journal.fault("%s was removed after a failure: %v", removed[0], e)
		}
	}

	// The oracle goes on through a page that is forbidden, as its stored copy does.
	alive := reachable(s.site, s.plan, false, nil)
	lost := slices.DeleteFunc(slices.Clone(removed), func(url string) bool { return !alive[url] })

	// A wrong 200 cannot be told from a page that has lost its links. Nor is a 404 checked
	// for a URL that is not saved, such as a temporary redirect. Then only the caps help.
	allowed := 0
	for _, x := range s.network.log {
		misleads := x.status == http.StatusOK || x.status == http.StatusNotFound && !saved[x.url]
		if x.inOutage && misleads {
			allowed = min(10, len(s.site.nodes)/2)
		}
	}
	if len(lost) > allowed {
		s.journal.fault("pruning removed pages that are alive and linked: %v", lost)
	}
}

// checkAllThatLeftWent checks that no page of host 0 is still saved if no link leads there.
func (s *simulation) checkAllThatLeftWent(before map[string]bool) {
	// This errs towards keeping. Behind a page that is not read, the old links count.
	isAnyUnread := slices.ContainsFunc(s.site.nodes, func(n *node) bool { return n.forbidden || n.disallowed || n.target != nil || len(n.oldAssets) > 0 })
	linked := map[*node]bool{}
	var follow func(n *node)
	follow = func(n *node) {
		if n == nil || linked[n] {
			return
		}
		linked[n] = true
		links := n.links
		if isAnyUnread {
			links = n.oldLinks
		}
		for _, to := range slices.Concat(links, n.oldAssets, []*node{n.target}) {
			follow(to)
		}
	}
	for _, n := range slices.Concat(s.site.seeds, s.site.sitemap) {
		follow(n)
	}

	now := s.saved()
	for _, n := range s.site.nodes {
		saidGone := slices.ContainsFunc(s.network.log, func(x *exchange) bool { return x.url == n.url && x.status == http.StatusNotFound })
		if hasLeft := saidGone || !linked[n]; hasLeft && n.host == 0 && before[n.url] && now[n.url] {
			s.journal.fault("%s has left the site and is still saved", n.url)
		}
	}
}
