package sched

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// observations are what a run has seen of the crawler.
type observations struct {
	pages    []pageRecord
	events   int
	fetches  int
	inFlight int
	lastCall event // The last call of Fetch.
	overlap  bool  // Whether two fetches were in flight at once.
	complete bool  // Whether the run ended, and every page was fetched.

	started bool   // Whether a whole program has reached the place that starts the graded crawl.
	ending  string // How the crawl ended, such as "main returned". Empty while it goes on.
	tail    delay  // How long the program waited between the last fetch and that ending.

	repeated int           // The index of the first page that was fetched twice.
	lateAdd  event         // The first Add on a WaitGroup whose Wait had already returned.
	holdUp   trial.Finding // A lock that was held during a fetch while others wanted it.

	note     string
	findings []trial.Finding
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

// report records a fault whose cause is not known yet.
func (r *run) report(kind string, lines []int, format string, args ...any) {
	r.add(trial.Finding{Kind: kind, Text: fmt.Sprintf(format, args...), Lines: lines})
}

// add keeps the first fault of each kind. It shows at the latest step, unless it names another.
func (r *run) add(finding trial.Finding) {
	if r.found(finding.Kind) != nil {
		return
	}
	if finding.At == 0 {
		finding.At = r.lastStep()
	}
	r.findings = append(r.findings, finding)
	if r.trace != nil {
		r.trace.faultFound(finding.Kind)
	}
}

// judgeFetch judges a call of Fetch. The index is -1 for a URL that is not on the site.
func (r *run) judgeFetch(g *goroutine, index int) {
	if index >= 0 {
		r.judgePage(g, index)
	}
	if r.crawlHasEnded() {
		r.report(trial.Early, []int{g.line}, "%s before its work was done: %v fetched %s afterwards, at line %d.", r.ending, g, g.fetching, g.line)
	}
	if r.fetches <= maxFetches {
		return
	}
	// A depth limit may end such a crawl in time, so only the duplicates are sure.
	if !r.subject.HasDepth || r.found(trial.Duplicate) == nil {
		r.report(trial.Timeout, []int{g.line}, "The crawl does not end: it made %d fetches on a site of %d pages, the last at line %d.",
			maxFetches, len(r.pages), g.line)
	}
	r.over = true
	select {}
}

func (r *run) judgePage(g *goroutine, index int) {
	page := &r.pages[index]
	if len(page.fetches) == 1 {
		page.longWay = r.seenByLongWay(index)
	} else if r.found(trial.Duplicate) == nil {
		first := page.fetches[0]
		r.repeated = index
		r.report(trial.Duplicate, []int{first.line, g.line}, "%s was fetched twice: by %v at line %d, and again by %v at line %d.",
			g.fetching, first.g, first.line, g, g.line)
	}
	if route := r.routes[index]; len(route) > r.site.Depth() {
		r.add(trial.Finding{
			Kind:  trial.Deep,
			Text:  fmt.Sprintf("%s was fetched, though it is past depth %d: the shortest way to it is %s.", g.fetching, r.site.Limit, arrows(route)),
			Cause: trial.TooDeep,
			Why:   depthOne,
			Lines: []int{g.line},
		})
	}
}

const depthOne = "Depth 1 means the first page alone."

func arrows(route []string) string { return strings.Join(route, " -> ") }

// serial returns the verdict for a crawler whose fetches never overlap.
func (r *run) serial() trial.Finding {
	finding := r.holdUp
	finding.Cause = trial.HeldLock
	if finding.Why == "" {
		finding = trial.Finding{
			Cause: trial.OneAtATime,
			Why:   fmt.Sprintf("Each call of Fetch at line %d returned before the next began.", r.lastCall.line),
			Lines: []int{r.lastCall.line},
			At:    r.lastStep(),
		}
	}
	finding.Kind = trial.Serial
	finding.Text = "No two fetches ever ran at the same time."
	return finding
}

// judgeEndless judges a run that goes on and on, and fetches nothing.
func (r *run) judgeEndless() {
	if r.crawlHasEnded() {
		r.judgeEnd()
		return
	}
	who := r.describeSurvivors()
	if len(r.goroutines) > maxGoroutines {
		r.report(trial.Timeout, who.lines, "The crawl does not end: it started over %d goroutines for %d pages.%s", maxGoroutines, len(r.pages), who.text)
		return
	}
	r.report(trial.Timeout, who.lines, "%s never returns: it took %d steps and fetched nothing more.%s", r.subject.Entry, r.quietLimit(), who.text)
}

// judgeEnd judges a run in which nothing more will happen.
func (r *run) judgeEnd() {
	who := r.describeSurvivors()
	if !r.crawlHasEnded() {
		r.report(trial.Deadlock, who.lines, "%s never returns, because every goroutine is waiting.%s", r.subject.Entry, who.text)
		return
	}
	if who.text != "" {
		r.report(trial.Leak, who.lines, "%s, but left goroutines that never end.%s", r.ending, who.text)
	}
	r.complete = true
	for i, route := range r.routes {
		if len(r.pages[i].fetches) == 0 && len(route) <= r.site.Depth() {
			r.complete = false
			r.reportMissed(i)
		}
	}
}

func (r *run) reportMissed(index int) {
	if index == 0 {
		r.report(trial.Missed, nil, "The first page was never fetched. %s", r.whyNoFetch())
		return
	}
	route := r.routes[index]
	path := route[len(route)-1]
	parentPath := route[len(route)-2]
	parentIndex := r.site.Index(trial.Origin + parentPath)
	parent := r.pages[parentIndex]
	if len(parent.fetches) == 0 {
		return // The parent was missed too, and is the better example.
	}
	by := parent.fetches[0]
	finding := trial.Finding{
		Kind:  trial.Missed,
		Text:  fmt.Sprintf("%s was never fetched, though %s links to it, and %v fetched %s at line %d.", path, parentPath, by.g, parentPath, by.line),
		Lines: []int{by.line},
	}
	if r.site.Limit > 0 {
		finding.Text += fmt.Sprintf(" It is within depth %d, by way of %s.", r.site.Limit, arrows(route))
		switch {
		case parent.longWay:
			r.blameLongPath(&finding, parentIndex)
		case r.seenByLongWay(index):
			r.blameLongPath(&finding, index)
		case len(route) == r.site.Limit:
			blame(&finding, trial.TooShallow, depthOne)
		}
	}
	r.add(finding)
}

func (r *run) whyNoFetch() string {
	switch {
	case r.inPrelude():
		return r.subject.Entry + " never came to the call that starts this crawl."
	case r.subject.Whole:
		return r.subject.Entry + " must lead to a call of Fetch."
	}
	return "Crawl must use the fetcher that it is given."
}

// survivors returns the goroutines that should have ended, and have not.
func (r *run) survivors() []*goroutine {
	var left []*goroutine
	for _, g := range r.goroutines {
		excused := r.crawlHasEnded() && (g.background || g.mayStay)
		if g.alive() && !excused {
			left = append(left, g)
		}
	}
	return left
}

// describeSurvivors says where the survivors are, one to a line. If there are many,
// it names one for each place, so that a crowd cannot hide the cause.
func (r *run) describeSurvivors() clause {
	const most = 6
	var all clause
	var shown []string
	left := r.survivors()
	for _, g := range left {
		state := g.describe()
		if len(left) > most && slices.Contains(shown, state.text) {
			continue
		}
		all.text += fmt.Sprintf("\n- %v %s", g, state.text)
		all.lines = append(all.lines, state.lines...)
		shown = append(shown, state.text)
		if len(shown) == most {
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
	if g.isBusy() {
		return clause{fmt.Sprintf("keeps running at line %d", g.line), []int{g.line}}
	}
	reason := g.reason()
	return clause{fmt.Sprintf("waits at line %d %s", g.line, reason.text), append(reason.lines, g.line)}
}

func (g *goroutine) isBusy() bool {
	ranLately := g.run.steps-g.lastTurn < maxLateSteps/2
	betweenPolls := g.spinning && g.phase == blocked && ranLately
	return g.canRun() || g.phase == running || betweenPolls
}

// reason says what a goroutine waits for, and who holds it.
func (g *goroutine) reason() clause {
	reason := clause{text: g.wait.what}
	h, ok := g.wait.holder()
	if !ok {
		return reason
	}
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
