package sched

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// explain adds its cause to each fault of a traced run that is over. It uses only what
// this run shows, so a replay gives the same cause, and it names none if it is in doubt.
func (r *run) explain() {
	for i := range r.findings {
		finding := &r.findings[i]
		switch finding.Kind {
		case trial.Duplicate:
			r.explainDuplicate(finding)
		case trial.Early:
			r.explainEarly(finding)
		case trial.Deadlock, trial.Leak:
			r.explainStuck(finding)
		case trial.Panic:
			explainPanic(finding)
		}
	}
}

func explainPanic(finding *trial.Finding) {
	switch {
	case strings.HasSuffix(finding.Text, "negative WaitGroup counter"):
		blame(finding, trial.NoAdd, "Done was called more often than Add.")
	case strings.HasSuffix(finding.Text, "send on closed channel"):
		blame(finding, trial.EarlyClose, "The channel was closed while a goroutine still had something to send.")
	}
}

func blame(finding *trial.Finding, cause trial.Cause, format string, args ...any) {
	finding.Cause = cause
	finding.Why = fmt.Sprintf(format, args...)
}

// explainDuplicate names the lines that use the seen set, in place of the innocent Fetch.
func (r *run) explainDuplicate(finding *trial.Finding) {
	page := &r.pages[r.repeated]
	path := r.site.Pages[r.repeated].Path
	marks := r.seenMarks(page)
	markedInTime := r.markedInTime(page)

	if one, ok := inTwoSets(marks); ok && testedInTwoSets(page) {
		blame(finding, trial.OwnSet, "Line %d put %s in two different maps, so %s is not shared by the whole crawl.", one.line, path, one.name)
		finding.Lines = []int{one.line}
		return
	}
	if other, ok := r.anyMarkInTime(); ok && r.repeated == 0 && !markedInTime {
		blame(finding, trial.FirstUnmarked, "Line %d marks each link in %s, but nothing marked the first page before it was fetched.", other.line, other.name)
		finding.Lines = []int{other.line}
		return
	}
	if len(marks) > 0 && !markedInTime {
		blame(finding, trial.LateMark, "Line %d puts %s in %s only after Fetch has begun, so until then it still looks new.", marks[0].line, path, marks[0].name)
		finding.Lines = []int{marks[0].line}
		return
	}
	if len(marks) == 0 && r.site.Pages[r.repeated].Fails && len(r.seenMarks(&r.pages[0])) > 0 {
		mark := r.seenMarks(&r.pages[0])[0]
		blame(finding, trial.LateMark, "Line %d puts a page in %s only if Fetch succeeds, so %s still looks new after it has failed.", mark.line, mark.name, path)
		finding.Lines = []int{mark.line}
		return
	}
	if markedInTime {
		explainMarkedTwice(finding, page, path, marks[0])
		return
	}
	r.explainByCounts(finding)
}

// explainMarkedTwice explains a page that was marked before it was fetched, and was fetched again.
func explainMarkedTwice(finding *trial.Finding, page *pageRecord, path string, mark setUse) {
	var misses []setUse
	for _, look := range page.looks {
		if look.set == mark.set && look.order < mark.order {
			misses = append(misses, look)
		}
	}
	// The last test before the mark is the one that counts. A correct crawler may test
	// once under a read lock, and again under the lock that covers the mark.
	if len(misses) > 1 {
		last := misses[len(misses)-1]
		if slices.ContainsFunc(misses[:len(misses)-1], func(look setUse) bool { return look.line == last.line }) {
			blame(finding, trial.TwoSteps, "Line %d found %s missing from %s twice, before line %d had put it there.", last.line, path, last.name, mark.line)
			finding.Lines = []int{last.line, mark.line}
			return
		}
	}
	again := page.fetches[1]
	for _, look := range slices.Backward(page.looks) {
		if look.g != again.g || look.order > again.order {
			continue
		}
		if look.found {
			blame(finding, trial.Refetch, "Line %d found %s in %s, and the crawler fetched it all the same.", look.line, path, look.name)
			finding.Lines = []int{look.line}
		}
		return
	}
}

// explainByCounts explains a crawler whose seen set, if it has one, is no map.
func (r *run) explainByCounts(finding *trial.Finding) {
	others := r.pages[1:]
	fetchedOften := func(page pageRecord) bool { return len(page.fetches) > 2 }
	fetchedAgain := func(page pageRecord) bool { return len(page.fetches) > 1 }
	switch {
	case fetchedOften(r.pages[0]) && slices.ContainsFunc(others, fetchedOften):
		blame(finding, trial.NoSet, "The crawler follows links to pages that it has already fetched, again and again.")
	case len(r.pages[0].fetches) == 2 && r.complete && !slices.ContainsFunc(others, fetchedAgain):
		blame(finding, trial.FirstUnmarked, "Every other page was fetched once, so only the first is missing from the seen set.")
	}
}

// seenMarks returns the marks of a page, without those in maps that the crawler never
// looks in, such as one for its results.
func (r *run) seenMarks(page *pageRecord) []setUse {
	var marks []setUse
	for _, mark := range page.marks {
		if r.isLookedIn(mark.set) {
			marks = append(marks, mark)
		}
	}
	return marks
}

func (r *run) isLookedIn(set any) bool {
	for _, page := range r.pages {
		if slices.ContainsFunc(page.looks, func(look setUse) bool { return look.set == set }) {
			return true
		}
	}
	return false
}

// markedInTime reports whether a page was marked before it was first fetched.
func (r *run) markedInTime(page *pageRecord) bool {
	marks := r.seenMarks(page)
	return len(marks) > 0 && len(page.fetches) > 0 && marks[0].order < page.fetches[0].order
}

func (r *run) anyMarkInTime() (setUse, bool) {
	for i := range r.pages {
		if r.markedInTime(&r.pages[i]) {
			return r.seenMarks(&r.pages[i])[0], true
		}
	}
	return setUse{}, false
}

// inTwoSets finds a use at the same line as the first, but of another map.
func inTwoSets(uses []setUse) (setUse, bool) {
	for _, use := range uses {
		if use.line == uses[0].line && use.set != uses[0].set {
			return use, true
		}
	}
	return setUse{}, false
}

// testedInTwoSets reports whether one line looked for a page in two maps before its second
// fetch. That tells a seen set from a map that a function needs only for its own work.
func testedInTwoSets(page *pageRecord) bool {
	tooLate := func(look setUse) bool { return look.order > page.fetches[1].order }
	_, ok := inTwoSets(slices.DeleteFunc(slices.Clone(page.looks), tooLate))
	return ok
}

// blameLongPath explains a missed page by one that was first reached by a long path. It
// points to where the short path was turned away, if the run shows that.
func (r *run) blameLongPath(finding *trial.Finding, index int) {
	path := r.site.Pages[index].Path
	blame(finding, trial.LongPath, "%s was first reached by a long path, with too little depth left.", path)
	looks := r.pages[index].looks
	if len(looks) > 0 && looks[len(looks)-1].found {
		last := looks[len(looks)-1]
		finding.Why += fmt.Sprintf(" When the short path came, line %d found it in %s.", last.line, last.name)
		finding.Lines = []int{last.line}
		finding.At = last.step
	}
}

func (r *run) explainEarly(finding *trial.Finding) {
	switch {
	case r.lateAdd.g != nil:
		blame(finding, trial.LateAdd, "Wait had already returned when %v called Add at line %d.", r.lateAdd.g, r.lateAdd.line)
		finding.Lines = []int{r.lateAdd.line}
	case r.subject.UsesTimers && r.tail.time > 0:
		blame(finding, trial.Timer, "The crawl was slow, and waiting for a set time is only a guess.")
	case r.subject.ReadsInput:
		blame(finding, trial.NoWait, "Waiting for a key leaves it to the user to guess when the crawl is over. In the lab, such a read returns at once.")
	default:
		blame(finding, trial.NoWait, "Nothing waits for that goroutine.")
	}
}

// explainStuck explains goroutines that wait for ever. A wait for a WaitGroup or a receive
// is often only the result of another wait, so those are blamed last.
func (r *run) explainStuck(finding *trial.Finding) {
	waiting := map[waitKind]*goroutine{}
	for _, g := range slices.Backward(r.survivors()) {
		if g.isBusy() {
			return
		}
		waiting[g.wait.kind] = g
		h, ok := g.wait.holder()
		if ok && (h.g.phase == ended || h.g == g) {
			blame(finding, trial.KeptLock, "The lock that was taken at line %d is still held.", h.line)
			return
		}
	}
	silent := slices.IndexFunc(r.goroutines, func(g *goroutine) bool { return g.phase == ended && g.unreported.line > 0 })
	switch {
	case waiting[toSend] != nil:
		blame(finding, trial.NoReceiver, "No goroutine is free to receive what line %d sends.", waiting[toSend].line)
	case waiting[forOther] != nil:
	case silent >= 0 && finding.Kind == trial.Deadlock:
		g := r.goroutines[silent]
		blame(finding, trial.SilentWorker, "When %s failed, %v returned at line %d and told nobody.", g.unreported.path, g, g.unreported.line)
		finding.Lines = append(finding.Lines, g.unreported.line)
	case waiting[toReceive] != nil:
		blame(finding, trial.NoSender, "No goroutine is left to send on the channel of line %d, or to close it.", waiting[toReceive].line)
	case waiting[forGroup] != nil:
		blame(finding, trial.NoDone, "The count of the WaitGroup at line %d never comes down to zero.", waiting[forGroup].line)
	}
}
