package simulator_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler"
)

// judge checks a run's events against what the network saw in that very run.
func (s *simulation) judge(r run) {
	endings := s.countEndings(r)
	blocked := map[string]bool{}
	for _, e := range r.failures() {
		s.failed[e.URL] = true
		blocked[e.URL] = true
		if complaint := s.excuse(r, e); complaint != "" {
			s.journal.fault("%s: %v", complaint, e)
		}
	}
	if !r.drained() {
		return
	}

	// Without robots.txt the crawl cannot know where the sitemap is, and must say so.
	warned := strings.Contains(r.warnings, `robots.txt could not be read" host=h0.test`)
	if warned || blocked[hostName(0)+"/robots.txt"] || blocked[hostName(0)+"/"] {
		blocked[s.site.sitemapURL()] = true
	}
	for url := range reachable(s.site, s.plan, r.resumes, blocked) {
		if !s.handled[url] {
			s.journal.fault("%s was not handled, and no Error stands in its way", url)
		}
	}
	for n := range meet(s.site, s.plan, r.resumes, blocked) {
		if endings[n.url] == 0 && !r.resumes {
			s.journal.fault("%s has no final event", n.url)
		}
	}
}

// countEndings counts each URL's final events, and checks that none has too many.
func (s *simulation) countEndings(r run) map[string]int {
	endings := map[string]int{}
	for _, e := range r.events {
		switch e := e.(type) {
		case *crawler.FileRead:
			endings[e.Page.URL]++
		case *crawler.Redirected:
			endings[e.URL]++
		case *crawler.Skipped:
			// A redirect may be refused before the seed arrives that brings its target within scope.
			if !s.plan.lateSeed || !errors.Is(e.Reason, crawler.ErrOutOfScope) {
				endings[e.URL]++
			}
		case *crawler.Error:
			endings[e.URL]++
		}
	}
	for url, count := range endings {
		allowed := 1
		if n := s.site.byURL[url]; n != nil && n.loops() {
			allowed = 2
		}
		if count > allowed && !strings.Contains(url, "/login") {
			s.journal.fault("%s has %d final events in one run", url, count)
		}
	}
	return endings
}

// A history is the exchanges with one host in one run, in the order in which they ended.
type history []*exchange

func (h history) where(keep func(*exchange) bool) history {
	return slices.DeleteFunc(slices.Clone(h), func(x *exchange) bool { return !keep(x) })
}

// before returns the exchanges that had ended when x began, those for robots.txt aside.
func (h history) before(x *exchange) history {
	return h.where(func(other *exchange) bool {
		return other != x && !other.end.After(x.start) && other.purpose != crawler.PurposeRobots
	})
}

// comebacks returns each good answer that followed a failed probe.
func (h history) comebacks() (good history) {
	down := false
	for _, x := range h {
		switch {
		case x.failed():
			down = down || x.purpose == crawler.PurposeProbe
		case down && x.purpose != crawler.PurposeRobots:
			good = append(good, x)
			down = false
		}
	}
	return good
}

// longestSilence returns the longest time, from start on, in which every request failed.
func (h history) longestSilence(start time.Time) (longest time.Duration) {
	for _, x := range h {
		if x.failed() {
			longest = max(longest, x.end.Sub(start))
		} else if x.purpose != crawler.PurposeRobots {
			start = x.end
		}
	}
	return longest
}

// excuse returns "" if the crawl was right to give up on a URL, or else what is wrong.
func (s *simulation) excuse(r run, e *crawler.Error) (complaint string) {
	host := int(e.URL[len("https://h")] - '0')
	all := history(s.network.log).where(func(x *exchange) bool { return x.host == host })
	requests := func(url string) history {
		return all.where(func(x *exchange) bool { return x.url == url && x.purpose != crawler.PurposeProbe })
	}
	hadAttempts := func(url string) bool { return len(requests(url))+s.network.earlier[url] > s.plan.retries }

	switch {
	case strings.HasSuffix(e.URL, formPath), errors.Is(e, crawler.ErrTooManyRedirects):
		return "" // A form is never retried, and a loop is the site's own fault.
	case strings.Contains(e.URL, "/login"):
		return "" // Each login has a result of its own, and the log cannot tell those apart.
	case errors.Is(e, crawler.ErrWaitTooLong):
		return unless(!s.network.hosts[host].closedUntil.IsZero(), "no host asked for such a wait")
	case errors.Is(e, crawler.ErrRobotsUnreachable):
		return unless(hadAttempts(hostName(host)+"/robots.txt"), "robots.txt did not get its retries")
	case errors.Is(e, crawler.ErrHostDown):
		return unless(all.longestSilence(s.network.began) >= s.plan.maxOutage, "the host was not waited for")
	case isRobots(e.URL):
		return unless(hadAttempts(e.URL), "robots.txt did not get its retries")
	}

	own := requests(e.URL)
	if len(own) == 0 {
		return "it was never requested"
	}
	last := own[len(own)-1]
	if !last.failed() && !last.signIn {
		return unless(last.status >= http.StatusBadRequest, "its last answer was good")
	}
	if !hadAttempts(e.URL) {
		return "it did not get its retries"
	}
	if complaint := s.checkRefund(all, own); complaint != "" {
		return complaint
	}
	if last.signIn || last.status == http.StatusInternalServerError && s.plan.retries == 0 {
		return "" // With no retries, only a failure that suggests an outage gets a second attempt.
	}
	return s.checkHostWorked(r, all, last)
}

func unless(ok bool, complaint string) string {
	if ok {
		return ""
	}
	return complaint
}

// checkRefund checks that a URL had all its attempts after the host last came back.
func (s *simulation) checkRefund(all, own history) (complaint string) {
	const maxRefunds = 3
	first, last := own[0], own[len(own)-1]
	comebacks := all.comebacks().where(func(x *exchange) bool { return x.start.After(first.start) && !x.start.After(last.start) })
	if len(comebacks) == 0 || len(comebacks) > maxRefunds || s.network.earlier[first.url] > 0 {
		return ""
	}
	back := comebacks[len(comebacks)-1]
	since := own.where(func(x *exchange) bool { return !x.start.Before(back.start) })
	return unless(len(since) > s.plan.retries, "it did not get its attempts back")
}

// checkHostWorked checks that a URL was blamed only when its host was shown to be working.
func (s *simulation) checkHostWorked(r run, all history, last *exchange) (complaint string) {
	known := all.before(last)
	if !slices.ContainsFunc(known, (*exchange).gavePage) {
		return "" // A host that is down at the start is not waited for.
	}
	// In these the crawl learns of an answer, or sends a request, later than it is logged.
	isOutOfStep := s.plan.rival || s.plan.streams && !s.plan.fetcherTake
	if isOutOfStep {
		return ""
	}

	// One plain outage costs no page, whatever the crawl makes of it.
	o, node := r.faults.outage, s.site.byURL[last.url]
	probedRobots := slices.ContainsFunc(known, func(x *exchange) bool { return isRobots(x.url) })
	probeIsStatic := o.hasCache || o.keepsRobots && probedRobots
	isPlain := o.flapsEvery == 0 && o.perWindow == 0 && !probeIsStatic && o.afterPages > 0
	isOnlyFault := r.faults.flakyOneIn == 0 && !r.resumes && node != nil && node.kind != broken
	if last.inOutage && isPlain && isOnlyFault {
		return "an outage cost a healthy page"
	}

	// Answers that come at one instant may be seen in any order.
	latest := known[len(known)-1].end
	worked := slices.ContainsFunc(known, func(x *exchange) bool { return x.end.Equal(latest) && !x.failed() })
	if !worked {
		return "its last attempt followed a failure, with no probe"
	}
	if !r.resumes && known.newURLsFailedWithin(s.plan.maxOutage, last.start) {
		return "its last attempt did not wait while new URLs were failing"
	}
	return ""
}

// newURLsFailedWithin reports whether five URLs in a row have failed their first
// request, with only probes answered since, and the fifth less than d before now.
func (h history) newURLsFailedWithin(d time.Duration, now time.Time) bool {
	var failures history
	asked := map[string]bool{}
	for _, x := range h {
		switch {
		case x.purpose == crawler.PurposeProbe:
			continue
		case !x.failed():
			failures = nil
		case !asked[x.url] && x.status != http.StatusInternalServerError:
			failures = append(failures, x)
		}
		asked[x.url] = true
	}
	return len(failures) >= 5 && now.Sub(failures[4].end) < d
}
