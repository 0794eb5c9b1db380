package crawler

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/strategy"
)

// A Prunable is a place where pages are saved, and from which [WithPrune] can delete
// them. [DirStore], [MemoryStore] and the writers of the packages mirror and markdown
// are Prunables. For a [Store] that is one, crawlertest.TestStoreExtras checks these rules.
type Prunable interface {
	// URLs yields each URL of which something is saved, once and in any order. An error
	// ends the list. A URL that is saved or deleted meanwhile may be yielded or not.
	URLs(ctx context.Context) iter.Seq2[string, error]

	// Delete removes what is saved of exactly this URL. If there is nothing, it returns nil.
	Delete(ctx context.Context, url string) error
}

// WithPrune deletes what is saved of pages that have left the site, from the Store and
// from the others given here. The Store, if there is one, must be a [Prunable]. Each URL
// has a [Removed] event at the end of the crawl. The default of [WithMaxAge] becomes 0.
// It is repeatable, and holds about 30 bytes for each URL that the crawl's pages name.
//
// The candidates are the saved URLs in scope that answer 404 or 410, or that nothing leads
// to. The crawler asks for each with [PurposeProbe] before it deletes any. A page that is
// linked and cannot be read, such as a 403, is kept with all that its stored copy leads to.
//
// In doubt it deletes nothing, and Run returns [ErrNotPruned] with the reason. That is so
// after a stop, a limit that left URLs unread, a failure that may pass or a seed that
// failed, in a crawl that was resumed or shared, and past the caps of [WithMaxPrune].
func WithPrune(also ...Prunable) Option {
	return setIf(!slices.Contains(also, nil), "WithPrune", "an argument is nil", func(c *config) {
		c.prunes = true
		for _, target := range also {
			c.pruned = append(c.pruned, target)
		}
	})
}

// WithMaxPrune lets [WithPrune] delete at most n URLs. If more would go, none does, and Run
// returns [ErrNotPruned] with their count. So 0 only reports, and -1 is no limit.
//
// It replaces two caps that guard against a site which is under maintenance. By default,
// URLs that still answer are deleted only if they are at most 10, or 2% of the saved URLs
// in scope if that is more, and at most half of those. And nothing is deleted if more than
// 10 URLs would go, and they are more than half of those saved.
func WithMaxPrune(n int) Option {
	return setIf(n >= prune.NoLimit, "WithMaxPrune", fmt.Sprintf("%d is less than -1, which is no limit", n),
		func(c *config) { c.maxPrune = &n })
}

// unpruned returns the error of a run that err has ended before it could prune.
func (c *config) unpruned(err error) error {
	if c.prunes {
		return prune.Stopped(err)
	}
	return err
}

// A pruner is the crawl's side of package prune. Its survey watches the crawl's visits.
// Afterwards it makes the requests that the survey wants before it deletes anything.
type pruner struct {
	crawl  *crawl
	survey *prune.Survey
	pacer  *strategy.Pacer // It knows each host as the crawl left it.

	mu      sync.Mutex
	asked   int                    // How many URLs the present round of requests has.
	replies map[string]prune.Reply // Its replies so far.
}

func newPruner(cr *crawl) *pruner {
	cfg := cr.config
	settings := prune.Settings{Normalize: cfg.normalize, InScope: cr.router.Covers, AddsNoLinks: cfg.hooks.AddsNoLinks}
	if cr.cache != nil {
		settings.Copy = cr.cache.lastCopy
	}
	return &pruner{
		crawl:  cr,
		survey: prune.NewSurvey(settings),
		pacer:  strategy.NewPacer(cr.step, cfg.workers(), new(atomic.Int64)),
	}
}

// surveyNotes are what a visit has met that bears on pruning, beside its event.
type surveyNotes struct {
	readLinks  bool  // The survey has had the links of the visit's page.
	badSitemap error // The page is a sitemap too, and is damaged.
	robots     robotsAnswer
}

type robotsAnswer struct {
	url    string
	status int
}

// surveyLinks shows the survey a page, before any handler can change it.
func (v *visit) surveyLinks(ctx context.Context, source links.Source) {
	v.crawl.pruner.survey.Read(ctx, v.goal, source)
	v.surveyed.readLinks = true
}

// surveyEnd tells the survey how a visit has ended.
func (v *visit) surveyEnd(next *route.Next, children []frontier.Task) {
	if v.goal.Action == route.Check {
		v.noteRefusedCheck()
		return
	}
	survey := v.crawl.pruner.survey
	goal := v.goal
	notes := v.surveyed
	survey.Queued(children)
	if v.page != nil && v.page.parsed != nil && len(v.page.addedLinks()) > 0 {
		survey.HandlerAddedLinks()
	}
	if v.crawl.config.sitemaps && notes.robots.status/100 == 4 {
		survey.NoSitemap(notes.robots.url, notes.robots.status)
	}
	isMemo := len(v.lease.Memo) > 0
	if isMemo || next.Do == route.Again || next.Do == route.ToBack {
		return
	}

	survey.Finished(v.lease.Key, goal)
	if notes.readLinks && next.Do == route.Done {
		survey.Explored(goal, v.host != nil)
	}
	if notes.badSitemap != nil {
		survey.BadSitemap(goal.URL, notes.badSitemap)
	}
	mayPass := next.Do == route.Park
	switch e := v.event.(type) {
	case *Redirected:
		survey.Redirected(goal, e.Status, e.To)
	case *Skipped:
		survey.Skipped(goal, e.Reason)
	case *Error:
		if meansNoSitemap(goal, e) {
			survey.NoSitemap(goal.URL, e.Status)
		} else {
			survey.Failed(goal, e.Status, e.Err)
		}
		mayPass = mayPass && !isBlock(e.Status) // A 403 stays a page that is linked and unread.
	}
	if mayPass {
		survey.MayPass(goal)
	}
}

// run prunes, once the crawl is over. Its requests run under visitCtx. If it has not
// finished, the error is one that stopped it.
func (p *pruner) run(ctx, visitCtx context.Context) (finished bool, _ error) {
	cr := p.crawl
	var stopped error
	err := p.survey.Prune(ctx, prune.Job{
		Targets:    cr.config.pruned,
		Unfollowed: cr.router.Unfollowed(),
		Max:        cr.config.maxPrune,
		Ask: func(urls []string) (map[string]prune.Reply, error) {
			replies, err := p.ask(visitCtx, urls)
			stopped = whyStopped(ctx, visitCtx, err)
			return replies, stopped
		},
		Progress: cr.config.hooks.ReportPruning,
		Removed: func(url string) error {
			cr.reporter.counts.removed.Add(1)
			return cr.reporter.events.Send(ctx, &Removed{URL: url})
		},
	})
	if stopped != nil {
		return false, prune.Stopped(stopped)
	}
	return err == nil || errors.Is(err, ErrNotPruned), err
}

// checksAtOnce bounds the goroutines that wait for their host.
const checksAtOnce = 10_000

// ask requests each URL, as politely as the crawl would, and returns the replies.
func (p *pruner) ask(ctx context.Context, urls []string) (map[string]prune.Reply, error) {
	p.asked = len(urls)
	p.replies = make(map[string]prune.Reply, len(urls))
	p.crawl.config.hooks.ReportPruning(hook.Pruning{Stage: hook.Asking, Total: p.asked})
	for batch := range slices.Chunk(urls, checksAtOnce) {
		tasks := make([]frontier.Task, len(batch))
		for i, url := range batch {
			tasks[i] = route.CheckTask(url)
		}
		seeds := strategy.NewSeeds(slices.Values([][]frontier.Task{tasks}), false)
		if err := strategy.Mutex(ctx, p.pacer, seeds); err != nil {
			return nil, err
		}
	}
	return p.replies, nil
}

func (p *pruner) noteReply(url string, reply prune.Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies[url] = reply
	p.crawl.config.hooks.ReportPruning(hook.Pruning{Stage: hook.Asking, Done: len(p.replies), Total: p.asked})
}

// checkForPruning is the whole visit of a task that pruning has made. It waits and retries
// as any other visit does, but it wants only the status, and sends no event.
func (v *visit) checkForPruning(ctx context.Context) (*route.Next, error) {
	verdict, err := v.askHost()
	if err != nil {
		return nil, err
	}
	if verdict.Do != polite.GoAhead {
		return v.obey(ctx, verdict)
	}
	if !v.host.BeginRequest(ctx) {
		return again(0), ctx.Err()
	}
	_, answer, err := v.request(ctx, v.crawl.requester.newProbe(v.goal.URL))
	if err != nil {
		return nil, err
	}
	verdict = v.host.Judge(answer)
	if verdict.Do != polite.GoAhead {
		return v.obey(ctx, verdict)
	}

	reply := prune.Reply{Status: answer.Status, Err: answer.Err}
	saysNothing := answer.WorthAnotherRun() || answer.Status/100 == 5
	if answer.TooLarge { // The Fetcher has tried to read the body, so there is a page.
		reply = prune.Reply{Status: http.StatusOK}
	} else if answer.Err == nil && saysNothing {
		reply.Err = status.Error(answer.Status)
	}
	v.crawl.pruner.noteReply(v.goal.URL, reply)
	return done(route.Edges{}), nil
}

// noteRefusedCheck gives a reply to a URL that its host would not let the crawl ask for.
func (v *visit) noteRefusedCheck() {
	switch e := v.event.(type) {
	case *Skipped:
		v.crawl.pruner.noteReply(v.goal.URL, prune.Reply{Err: e.Reason})
	case *Error:
		v.crawl.pruner.noteReply(v.goal.URL, prune.Reply{Err: e.Err})
	}
}

// lastCopy returns what url last gave, however stale that is, or nil.
func (c pageCache) lastCopy(ctx context.Context, url string) (*prune.Copy, error) {
	stored, _, err := c.read(ctx, url)
	if stored == nil {
		return nil, err
	}
	page := &Page{URL: url, Response: stored.response}
	return &prune.Copy{Page: page.source(), To: status.Location(page.Status, page.Header), IsSitemap: sitemap.Is(page.Body)}, nil
}
