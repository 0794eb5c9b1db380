package simulator_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler"
)

// An outage is a time in which a host fails in one way.
type outage struct {
	host        int
	afterPages  int // It begins once the host has given this many pages in the run.
	length      time.Duration
	status      int  // If it is 0, connections are refused. A 200 is a maintenance page.
	hangs       bool // Requests get no answer at all.
	keepsRobots bool // A static robots.txt still answers.

	// With one of these, only some requests fail.
	flapsEvery time.Duration // The host is down for so long, then up for so long, and so on.
	perWindow  int           // A rate limiter allows so many requests in each limiterWindow.
	hasCache   bool          // The pages that the host has given still answer.
}

const limiterWindow = 20 * time.Second

// leastPause is the shortest pause that a 429 with no Retry-After must get.
const leastPause = 375 * time.Millisecond

// An exchange is one request of the crawl under test, and what came of it.
type exchange struct {
	url        string
	host       int
	purpose    crawler.Purpose
	start, end time.Time
	status     int  // It is 0 for an error.
	inOutage   bool // The outage answered, and not the site.
	signIn     bool // The answer is a sign-in page, which the handler rejects.
}

// failed reports whether x is a failure that may pass.
func (x *exchange) failed() bool {
	return x.status == 0 || x.status == http.StatusTooManyRequests || x.status >= http.StatusInternalServerError
}

func (x *exchange) gavePage() bool {
	isPage := x.status == http.StatusOK || x.status == http.StatusNotModified
	return isPage && x.purpose != crawler.PurposeRobots && x.purpose != crawler.PurposeProbe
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
	began    time.Time // When the run began.
	downFrom time.Time
	pages    int // How many the outage's host has given in this run.
	requests map[string]int
	log      []*exchange           // Those of this run, in the order in which they ended.
	earlier  map[string]int        // The requests for each URL in the earlier runs of this crawl.
	inWindow map[time.Duration]int // The rate limiter's counts.
	cached   map[string]bool       // The pages given in this run.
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
	for _, x := range n.log {
		n.earlier[x.url]++
	}
	n.log = nil
	n.began = time.Now()
	n.inWindow, n.cached = map[time.Duration]int{}, map[string]bool{}
	if !resumes {
		n.sent, n.earlier = map[string]bool{}, map[string]int{}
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
	x := &exchange{url: req.URL, host: host, purpose: req.Purpose, start: time.Now(), inOutage: down}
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
		x.signIn = true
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
	n.end(x, resp, err)
	if req.Header.Get("User-Agent") != rivalAgent {
		n.record(x)
	}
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
	n.journal.note("request", url, req.Purpose.String(), req.Header.Get("User-Agent")[:5])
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
		n.journal.fault("%s came %v before the end of a pause", url, h.pausedUntil.Sub(now))
	case !n.shutAt.IsZero() && now.After(n.shutAt) && req.Header.Get("User-Agent") != rivalAgent:
		n.journal.fault("%s was requested after Shutdown", url)
	case req.Purpose == crawler.PurposeProbe && req.Method != "":
		n.journal.fault("the probe of %s is a %s", url, req.Method)
	case strings.Contains(url, "sid="):
		n.journal.fault("%s was not normalized", url)
	case n.plan.ignoreRobots || isRobots(url):
	case !h.gaveRobots:
		n.journal.fault("%s was requested before robots.txt was known", url)
	case node != nil && node.disallowed:
		n.journal.fault("%s is disallowed", url)
	}

	n.requests[url]++
	return diceFor(n.seed, url, n.requests[url]), n.isDown(url, host)
}

// isDown reports whether the outage answers a request that has just come.
func (n *network) isDown(url string, host int) bool {
	o := n.faults.outage
	if o.length == 0 || o.host != host {
		return false
	}
	if n.downFrom.IsZero() && n.pages >= o.afterPages {
		n.downFrom = time.Now()
	}
	age := time.Since(n.downFrom)
	switch {
	case n.downFrom.IsZero(), age >= o.length:
		return false
	case o.keepsRobots && isRobots(url), o.hasCache && n.cached[url]:
		return false
	case o.flapsEvery > 0:
		return age/o.flapsEvery%2 == 0
	case o.perWindow > 0:
		n.inWindow[age/limiterWindow]++
		return n.inWindow[age/limiterWindow] > o.perWindow
	}
	return true
}

func (n *network) record(x *exchange) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.log = append(n.log, x)
}

// end notes an answer, and the pause that it asks for.
func (n *network) end(x *exchange, resp *crawler.Response, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now, h := time.Now(), &n.hosts[x.host]
	h.inFlight--
	h.lastEnd = now
	x.end = now
	if err != nil {
		n.journal.note("failure", x.url, err.Error())
		return
	}
	x.status = cmp.Or(resp.Status, http.StatusOK)
	n.journal.note("answer", x.url, fmt.Sprint(x.status), resp.Header.Get("Retry-After"))
	if isRobots(x.url) && !x.failed() && x.purpose == crawler.PurposeRobots {
		h.gaveRobots = true
	}
	if x.gavePage() && x.host == n.faults.outage.host {
		n.pages++
		n.cached[x.url] = true
	}

	pause, err := time.ParseDuration(resp.Header.Get("Retry-After") + "s")
	if err != nil && x.status == http.StatusTooManyRequests && !n.plan.adaptive { // That lowers its limit instead.
		pause = leastPause
	}
	if until := now.Add(pause); pause > 0 && until.After(h.pausedUntil) {
		if !now.Before(h.pausedUntil) {
			h.pausedAt = now
		}
		h.pausedUntil = until
		if until.After(h.closedUntil) {
			h.closedUntil = until
		}
	}
}
