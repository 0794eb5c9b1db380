package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A pageRecord is what a run has seen of one page.
type pageRecord struct {
	fetches []event // The calls of Fetch.
	ended   int     // How many of them have returned.
	longWay bool    // Whether a page off its shortest route had linked to it before it was fetched.

	// These are kept only in a run that is traced.
	looks []setUse
	marks []setUse
}

// An event is something that a goroutine did at a line.
type event struct {
	g     *goroutine
	line  int
	order int // Later events of a run have higher numbers.
}

func (g *goroutine) event(line int) event {
	g.run.events++
	return event{g: g, line: line, order: g.run.events}
}

// Fetch is what the student's crawler calls to get a page.
func Fetch(url string) (body string, links []string, err error) {
	r := active
	if strings.HasPrefix(url, trial.Aside) {
		return r.site.Answer(url)
	}
	g := turn()
	index := r.site.Index(url)
	page := &pageRecord{}
	path := fmt.Sprintf("%.80q", url)
	if index >= 0 {
		page = &r.pages[index]
		path = r.site.Pages[index].Path
	} else {
		r.note = "The crawler fetched " + path + ", which no page links to."
	}

	r.progress()
	r.fetches++
	r.inFlight++
	r.overlap = r.overlap || r.inFlight > 1
	r.lastCall = g.event(g.line)
	page.fetches = append(page.fetches, r.lastCall)
	g.fetching = path
	g.takeOn(url)
	g.did("calls Fetch for", path)
	r.judgeFetch(g, index)

	g.pause(r.latency(index))

	r.noteHoldUp(g)
	r.progress()
	r.inFlight--
	page.ended++
	g.fetching = ""
	body, links, err = r.site.Answer(url)
	switch {
	case err != nil:
		g.unreported = failure{path: path}
		g.did("gets an error for", path)
	case len(links) == 0:
		g.did("gets", path+", which has no links")
	default:
		g.did("gets", path+", which links to", strings.Join(r.site.Pages[index].Links, " "))
	}
	return body, links, err
}

// latency returns what a fetch waits for. Only the slow page takes any time.
func (r *run) latency(page int) wait {
	if page < 0 || page != r.schedule.Slow-1 {
		return wait{}
	}
	until := time.Now().Add(r.slowness.time)
	lastTick := r.ticks + r.slowness.ticks
	r.slowUntil = until
	return wait{what: "for a slow page", over: func() bool { return !time.Now().Before(until) || r.ticks > lastTick }}
}

// seenByLongWay reports whether the crawler has been given a link to a page from
// another page that is too deep to be on its shortest route. Only a limit makes that matter.
func (r *run) seenByLongWay(page int) bool {
	if r.site.Limit == 0 {
		return false
	}
	for i, from := range r.site.Pages {
		tooDeep := len(r.routes[i]) >= len(r.routes[page])
		if r.pages[i].ended > 0 && tooDeep && slices.Contains(from.Links, r.site.Pages[page].Path) {
			return true
		}
	}
	return false
}

// noteHoldUp keeps the first case of a goroutine that waits for a lock which is held across a fetch.
func (r *run) noteHoldUp(fetcher *goroutine) {
	for _, g := range r.goroutines {
		if r.holdUp.Why != "" || g.phase != paused || g.wait.holds == nil {
			continue
		}
		if slices.ContainsFunc(g.wait.holds(), func(h hold) bool { return h.g == fetcher }) {
			state := g.describe()
			r.holdUp = trial.Finding{
				Why:   fmt.Sprintf("While %v fetches %s at line %d, %v %s.", fetcher, fetcher.fetching, fetcher.line, g, state.text),
				Lines: append(state.lines, fetcher.line),
				At:    r.lastStep(),
			}
		}
	}
}
