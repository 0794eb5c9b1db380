package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// observations are what a run has seen of the crawler.
type observations struct {
	pages         []pageRecord
	fetches       int
	inFlight      int
	overlap       bool // Two fetches were in flight at once.
	complete      bool // The run ended, and every page was fetched.
	returned      bool
	lastFetch     time.Time
	lastFetchTick int
	tail          delay  // This is how long Crawl waited after the last fetch.
	lone          hold   // This is the last call of Fetch.
	holdUp        clause // This names a lock that was held during a fetch while others wanted it.
	note          string
	findings      []trial.Finding
}

type pageRecord struct {
	trial.Fetches
	first   hold
	longWay bool // A page off its shortest route had linked to it before it was fetched.
}

// A clause is a part of a verdict, with the lines that it names.
type clause struct {
	text  string
	lines []int
}

func (r *run) found(kind string) *trial.Finding {
	for i := range r.findings {
		if r.findings[i].Kind == kind {
			return &r.findings[i]
		}
	}
	return nil
}

// report keeps the first fault of each kind.
func (r *run) report(kind string, lines []int, format string, args ...any) {
	if r.found(kind) == nil {
		finding := trial.Finding{Kind: kind, Text: fmt.Sprintf(format, args...), Lines: lines}
		r.findings = append(r.findings, finding)
	}
}

// fetch is the Fetch that the student's crawler calls.
func (r *run) fetch(url string) (string, []string, error) {
	g := turn()
	index, path, page := r.site.Index(url), fmt.Sprintf("%.80q", url), &pageRecord{}
	if index >= 0 {
		path, page = r.site.Pages[index].Path, &r.pages[index]
	} else {
		r.note = "Crawl fetched " + path + ", which no page links to."
	}
	r.progress()
	r.fetches++
	r.inFlight++
	r.overlap = r.overlap || r.inFlight > 1
	page.Started++
	r.lone, g.fetching = hold{g, g.line}, path
	g.did("calls Fetch for", path)
	if page.Started == 1 {
		page.first = r.lone
		page.longWay = index >= 0 && r.seenByLongWay(index)
	} else {
		r.report(trial.Duplicate, []int{page.first.line, g.line}, "%s was fetched twice: by %v at line %d, and again by %v at line %d.",
			path, page.first.g, page.first.line, g, g.line)
	}
	if r.returned {
		r.report(trial.Early, []int{g.line}, "Crawl returned before its work was done: %v fetched %s afterwards, at line %d.", g, path, g.line)
	}
	if r.fetches > maxFetches {
		r.judgeRunaway(g)
	}

	g.pause(r.latency(index))
	r.noteHoldUp(g)
	r.progress()
	r.inFlight--
	page.Ended++
	g.fetching = ""
	body, links, err := r.site.Answer(url)
	switch {
	case err != nil:
		g.did("gets an error for", path)
	case len(links) == 0:
		g.did("gets", path+", which has no links")
	default:
		g.did("gets", path+", which links to", strings.Join(r.site.Pages[index].Links, " "))
	}
	return body, links, err
}

// seenByLongWay reports whether the crawler has been given a link to a page from
// another page that is too deep to be on its shortest route. Only a limit makes that matter.
func (r *run) seenByLongWay(page int) bool {
	if r.site.Limit == 0 {
		return false
	}
	routes := r.site.Routes()
	for i, from := range r.site.Pages {
		if r.pages[i].Ended > 0 && len(routes[i]) >= len(routes[page]) && slices.Contains(from.Links, r.site.Pages[page].Path) {
			return true
		}
	}
	return false
}

// latency returns what a fetch waits for. Only the slow page takes any time.
func (r *run) latency(page int) wait {
	if page < 0 || page != r.slowPage {
		return wait{}
	}
	until, lastTick := time.Now().Add(r.slowness.time), r.ticks+r.slowness.ticks
	r.slowUntil = until
	return wait{what: "for a slow page", over: func() bool { return !time.Now().Before(until) || r.ticks > lastTick }}
}

func (r *run) noteHoldUp(fetcher *goroutine) {
	for _, g := range r.goroutines {
		if r.holdUp.text != "" || g.phase != paused || g.wait.holds == nil {
			continue
		}
		if slices.ContainsFunc(g.wait.holds(), func(h hold) bool { return h.g == fetcher }) {
			state := g.describe()
			r.holdUp = clause{
				fmt.Sprintf("While %v fetches %s at line %d, %v %s.", fetcher, fetcher.fetching, fetcher.line, g, state.text),
				append(state.lines, fetcher.line),
			}
		}
	}
}

// serial returns the verdict for a crawler whose fetches never overlap.
func (r *run) serial() trial.Finding {
	why := r.holdUp
	if why.text == "" {
		why = clause{fmt.Sprintf("Each call of Fetch at line %d returned before the next began.", r.lone.line), []int{r.lone.line}}
	}
	return trial.Finding{Kind: trial.Serial, Text: "No two fetches ever ran at the same time. " + why.text, Lines: why.lines}
}

func (r *run) crawlReturns(first *goroutine) {
	r.returned, r.quietSteps = true, 0
	r.tail = delay{time.Since(r.lastFetch), r.ticks - r.lastFetchTick}
	first.did("returns from Crawl")
	for _, g := range r.goroutines {
		if g.fetching == "" {
			continue
		}
		why := ""
		if r.slowPage >= 0 {
			why = " That page was slow, and waiting for a set time is only a guess."
		}
		r.report(trial.Early, []int{g.line, first.line}, "Crawl returned while %v was still fetching %s at line %d.%s", g, g.fetching, g.line, why)
	}
}

// judgeRunaway ends a run that fetches the same pages again and again.
func (r *run) judgeRunaway(g *goroutine) {
	// A depth limit may end such a crawl in time, so only the duplicates are sure.
	if !r.program.HasDepth() || r.found(trial.Duplicate) == nil {
		r.report(trial.Timeout, []int{g.line}, "The crawl does not end: it made %d fetches on a site of %d pages, the last at line %d.",
			maxFetches, len(r.pages), g.line)
	}
	r.over = true
	select {}
}

// judgeEndless judges a run that goes on and on, and fetches nothing.
func (r *run) judgeEndless() {
	if r.returned {
		r.judgeEnd()
		return
	}
	who := r.survivors()
	if len(r.goroutines) > maxGoroutines {
		r.report(trial.Timeout, who.lines, "The crawl does not end: it started over %d goroutines for %d pages.%s", maxGoroutines, len(r.pages), who.text)
		return
	}
	r.report(trial.Timeout, who.lines, "Crawl never returns: it took %d steps and fetched nothing more.%s", maxQuietSteps, who.text)
}

// judgeEnd judges a run in which nothing more will happen.
func (r *run) judgeEnd() {
	who := r.survivors()
	if !r.returned {
		r.report(trial.Deadlock, who.lines, "Crawl never returns, because every goroutine is waiting.%s", who.text)
		return
	}
	if who.text != "" {
		r.report(trial.Leak, who.lines, "Crawl returned, but left goroutines that never end.%s", who.text)
	}
	r.complete = true
	for i, route := range r.site.Routes() {
		path, fetched := r.site.Pages[i].Path, r.pages[i].Started > 0
		switch wanted := len(route) <= r.site.Depth(); {
		case fetched && !wanted:
			r.note = fmt.Sprintf("Crawl fetched %s, which is past depth %d on the site %q. Depth 1 means the first page alone.", path, r.site.Limit, r.site.Name)
		case !fetched && wanted:
			r.complete = false
			r.reportMissed(route)
		}
	}
}

func (r *run) reportMissed(route []string) {
	if len(route) == 1 {
		r.report(trial.Missed, nil, "The first page was never fetched. Crawl must use the fetcher that it is given.")
		return
	}
	path, parent := route[len(route)-1], route[len(route)-2]
	record := r.pages[r.site.Index(trial.Origin+parent)]
	by := record.first
	if by.g == nil {
		return // The parent was missed too, and is the better example.
	}
	text := fmt.Sprintf("%s was never fetched, though %s links to it, and %v fetched %s at line %d.", path, parent, by.g, parent, by.line)
	if r.site.Limit > 0 {
		hint := "Depth 1 means the first page alone."
		if record.longWay || r.seenByLongWay(r.site.Index(trial.Origin+path)) {
			hint = "A page that is first reached by a long path may be reached by a shorter one later."
		}
		text += fmt.Sprintf(" It is within depth %d, by way of %s. %s", r.site.Limit, strings.Join(route, " -> "), hint)
	}
	r.report(trial.Missed, []int{by.line}, "%s", text)
}

// survivors says where the goroutines that have not ended are, one to a line.
// If there are many, it names one for each place, so that a crowd cannot hide the cause.
func (r *run) survivors() (all clause) {
	const most = 6
	left := slices.DeleteFunc(slices.Clone(r.goroutines), func(g *goroutine) bool { return !g.alive() || g.background && r.returned })
	var shown []string
	for _, g := range left {
		state := g.describe()
		if len(left) > most && slices.Contains(shown, state.text) {
			continue
		}
		all.text += fmt.Sprintf("\n- %v %s", g, state.text)
		all.lines = append(all.lines, state.lines...)
		if shown = append(shown, state.text); len(shown) == most {
			break
		}
	}
	if len(left) > len(shown) {
		all.text += fmt.Sprintf("\n- and %d more", len(left)-len(shown))
	}
	return all
}

// describe says what a goroutine that has not ended is doing.
func (g *goroutine) describe() clause {
	if g.canRun() || g.phase == running || g.spinning && g.phase == blocked && g.run.steps-g.lastTurn < maxLateSteps/2 {
		return clause{fmt.Sprintf("keeps running at line %d", g.line), []int{g.line}}
	}
	reason := g.reason()
	return clause{fmt.Sprintf("waits at line %d %s", g.line, reason.text), append(reason.lines, g.line)}
}

// reason says what a goroutine waits for, and who holds it.
func (g *goroutine) reason() clause {
	reason := clause{text: g.wait.what}
	if g.wait.holds == nil || len(g.wait.holds()) == 0 {
		return reason
	}
	h := g.wait.holds()[0]
	holder := fmt.Sprint("goroutine ", h.g.id)
	if h.g == g {
		holder = "it"
	}
	reason.text += fmt.Sprintf(" that %s took at line %d", holder, h.line)
	if h.g.phase == ended {
		reason.text += " and never gave back"
	}
	reason.lines = []int{h.line}
	return reason
}
