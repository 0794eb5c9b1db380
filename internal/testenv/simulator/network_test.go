package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler"
)

// An outage is a time in which a host fails every request in one way.
type outage struct {
	host        int
	afterPages  int // It begins once the host has given this many pages in the run.
	length      time.Duration
	status      int  // If it is 0, connections are refused.
	hangs       bool // Requests get no answer at all.
	keepsRobots bool // A static robots.txt still answers.
}

// A network is the Fetcher of a simulation. It injects faults, and checks that
// every request is polite.
type network struct {
	seed    uint64
	site    *site
	plan    plan
	journal *journal

	mu       sync.Mutex
	faults   faults
	downFrom time.Time
	pages    int // How many the outage's host has given in this run.
	requests map[string]int
	hosts    []hostWatch
	sent     map[string]bool // The forms of this crawl.
	shutAt   time.Time       // When Shutdown was called in this run.
}

// A hostWatch is what a host has told the crawl, and what the crawl has done to it.
type hostWatch struct {
	inFlight    int
	lastEnd     time.Time
	gaveRobots  bool
	pausedAt    time.Time
	pausedUntil time.Time
	closedUntil time.Time // It is pausedUntil, but no crash clears it.
}

// beginRun starts a run. A crawl that does not resume knows nothing of any host. One
// that has crashed may have lost the last things that a host told it.
func (n *network) beginRun(f faults, resumes, crashed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults, n.downFrom, n.pages, n.shutAt = f, time.Time{}, 0, time.Time{}
	if !resumes {
		n.sent = map[string]bool{}
	}
	for i, h := range n.hosts {
		if !resumes {
			n.hosts[i] = hostWatch{}
		} else if crashed {
			n.hosts[i] = hostWatch{gaveRobots: h.gaveRobots, closedUntil: h.closedUntil}
		}
	}
}

func (n *network) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	host := int(req.URL[len("https://h")] - '0')
	d, down := n.begin(req, host)
	latency := time.Duration(1 + d.Int64N(int64(80*time.Millisecond)))
	resp, err := n.site.answer(req, host, n.session(d)), error(nil)
	if req.Method != "" {
		resp = n.answerForm(req)
	}
	switch o := n.faults.outage; {
	case down && o.hangs:
		latency = time.Hour
	case down && o.status == 0:
		resp, err = nil, crawler.Transient(errors.New("connection refused"))
	case down:
		resp = &crawler.Response{Status: o.status}
	case n.faults.flakyOneIn > 0 && d.oneIn(n.faults.flakyOneIn):
		latency, resp, err = flake(d, latency, resp)
	case n.faults.flakyOneIn > 0 && n.plan.signIn && n.site.byURL[req.URL] != nil && d.oneIn(n.faults.flakyOneIn):
		resp = &crawler.Response{Body: fmt.Append(nil, signInPage, d.Uint64())}
	}
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		resp, err = nil, ctx.Err()
	}
	if err == nil {
		resp.Method = req.Method
		resp, err = n.offer(d, req, resp)
	}
	n.end(req.URL, host, resp, err)
	return resp, err
}

func (n *network) noteShutdown() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.journal.note("shutdown")
	n.shutAt = time.Now()
}

func (n *network) session(d dice) string {
	if n.plan.sessions {
		return fmt.Sprint("?sid=", d.Uint32())
	}
	return ""
}

// flake spoils one answer.
func flake(d dice, latency time.Duration, resp *crawler.Response) (time.Duration, *crawler.Response, error) {
	switch d.IntN(6) {
	case 0:
		return latency + pick(d, 3*time.Second, 25*time.Second, time.Hour), resp, nil
	case 1, 2:
		return latency, nil, crawler.Transient(errors.New("the body was cut short"))
	case 3:
		return latency, &crawler.Response{Status: pick(d, http.StatusInternalServerError, http.StatusTooManyRequests)}, nil
	}
	header := http.Header{"Retry-After": {pick(d, "1", "2", "7", "7", "90", "3601")}}
	return latency, &crawler.Response{Status: pick(d, http.StatusTooManyRequests, http.StatusServiceUnavailable), Header: header}, nil
}

func isRobots(url string) bool { return strings.HasSuffix(url, "/robots.txt") }

// begin checks a request, and returns its dice and whether its host is down.
func (n *network) begin(req *crawler.Request, host int) (_ dice, down bool) {
	url := req.URL
	n.mu.Lock()
	defer n.mu.Unlock()
	now, h := time.Now(), &n.hosts[host]
	n.journal.note("request", url)
	delay, limit := n.plan.delay, n.plan.hostConcurrency
	if n.plan.hostLimits && host == 1 {
		delay = ownDelay
	}
	if h.gaveRobots && !n.plan.ignoreRobots {
		delay = max(delay, n.site.hosts[host].crawlDelay)
	}
	if n.plan.adaptive {
		limit = n.plan.concurrency
	}
	if n.plan.hostLimits && host == 0 {
		limit = ownLimit
	}
	if delay > 0 {
		limit = 1
	}
	h.inFlight++
	switch node := n.site.byURL[url]; {
	case h.inFlight > limit:
		n.journal.fault("%s makes %d requests at once, and the limit is %d", url, h.inFlight, limit)
	case now.Sub(h.lastEnd) < delay:
		n.journal.fault("%s came %v after the last request, and the delay is %v", url, now.Sub(h.lastEnd), delay)
	case now.After(h.pausedAt) && now.Before(h.pausedUntil):
		n.journal.fault("%s came %v before the end of a Retry-After", url, h.pausedUntil.Sub(now))
	case !n.shutAt.IsZero() && now.After(n.shutAt) && req.Header.Get("User-Agent") != rivalAgent:
		n.journal.fault("%s was requested after Shutdown", url)
	case strings.Contains(url, "sid="):
		n.journal.fault("%s was not normalized", url)
	case n.plan.ignoreRobots || isRobots(url):
	case !h.gaveRobots:
		n.journal.fault("%s was requested before robots.txt was known", url)
	case node != nil && node.disallowed:
		n.journal.fault("%s is disallowed", url)
	}

	if o := n.faults.outage; o.length > 0 && o.host == host {
		if n.downFrom.IsZero() && n.pages >= o.afterPages {
			n.downFrom = now
		}
		down = !n.downFrom.IsZero() && now.Sub(n.downFrom) < o.length && (!o.keepsRobots || !isRobots(url))
	}
	n.requests[url]++
	return diceFor(n.seed, url, n.requests[url]), down
}

func (n *network) end(url string, host int, resp *crawler.Response, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now, h := time.Now(), &n.hosts[host]
	h.inFlight--
	h.lastEnd = now
	if err != nil {
		n.journal.note("failure", url, err.Error())
		return
	}
	n.journal.note("answer", url, http.StatusText(resp.Status), resp.Header.Get("Retry-After"))
	if isRobots(url) && (resp.Status == 0 || resp.Status == http.StatusNotFound) {
		h.gaveRobots = true
	}
	if !isRobots(url) && (resp.Status == 0 || resp.Status == http.StatusNotModified) && host == n.faults.outage.host {
		n.pages++
	}
	if pause, err := time.ParseDuration(resp.Header.Get("Retry-After") + "s"); err == nil && now.Add(pause).After(h.pausedUntil) {
		h.pausedAt, h.pausedUntil = now, now.Add(pause)
		if h.pausedUntil.After(h.closedUntil) {
			h.closedUntil = h.pausedUntil
		}
	}
}
