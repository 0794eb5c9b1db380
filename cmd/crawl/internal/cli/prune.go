package cli

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/prune"
)

// recrawlSettings holds the values of the flags that bring saved pages up to date.
type recrawlSettings struct {
	trustSitemaps, prune bool
	maxPrune             int
}

func (s *recrawlSettings) define(f *pflag.FlagSet) {
	f.BoolVar(&s.trustSitemaps, "trust-sitemaps", false, "with --out, let the sitemaps' dates say which saved pages to ask for again")
	f.BoolVar(&s.prune, "prune", false, "delete what is saved of pages that are gone, or that nothing leads to")
	f.IntVar(&s.maxPrune, "max-prune", 0, "with --prune, delete nothing if more than `N` URLs would go; -1 is no limit (default guards against a site under maintenance)")
}

func (s *settings) addRecrawl(l *optionList) {
	if s.recrawl.trustSitemaps && s.out == "" {
		l.fail("trust-sitemaps", errors.New("it needs --out, where the saved pages are"))
	}
	savesMarkdown := s.markdown != "" && s.markdown != standardOutput
	if s.recrawl.prune && s.out == "" && s.mirror == "" && !savesMarkdown {
		l.fail("prune", errors.New("it needs --out, --mirror or --markdown"))
	}
	l.add("trust-sitemaps", crawler.WithTrustSitemaps(s.recrawl.trustSitemaps))
	if s.given("max-prune") {
		l.add("max-prune", crawler.WithMaxPrune(s.recrawl.maxPrune))
	}
}

// pruneOptions returns the options for --prune, once the outputs are open.
func (r *resources) pruneOptions(s *settings) []crawler.Option {
	if !s.recrawl.prune {
		return nil
	}
	var others []crawler.Prunable
	for _, o := range r.outputs {
		if prunable, ok := o.(crawler.Prunable); ok && o != output(r.store) {
			others = append(others, prunable)
		}
	}
	return []crawler.Option{crawler.WithPrune(others...)}
}

// takeNotPruned splits the result of a crawl. Pages that had to be kept are a warning,
// and the rest of the error decides the exit status as it would without --prune.
func (s *settings) takeNotPruned(err error) (warning string, rest error) {
	if !errors.Is(err, crawler.ErrNotPruned) {
		return "", err
	}
	if cause := prune.StopCause(err); cause != nil { // The summary or the last line gives the cause.
		return "crawl: not pruned: the crawl was cut short", cause
	}
	warning = "crawl: " + err.Error()
	if spared, ok := errors.AsType[*prune.Spared](err); ok {
		warning = "crawl: " + spared.Text(fmt.Sprint("--max-prune ", spared.Needs))
	}
	switch {
	case errors.Is(err, prune.ErrResumed):
		warning += "; --restart begins it afresh"
	case errors.Is(err, prune.ErrDepth):
		warning += "; --depth -1 is no limit"
	case errors.Is(err, prune.ErrUnsure) && s.out == "":
		warning += "; with --out, later runs know the links of such pages"
	}
	return warning, nil
}

// changes counts the pages that differ from their saved copies.
type changes struct{ added, changed int }

func (c *changes) hear(e crawler.Event) {
	read, ok := e.(*crawler.FileRead)
	if !ok {
		return
	}
	switch read.Page.Change {
	case crawler.Added:
		c.added++
	case crawler.Changed:
		c.changed++
	}
}

// describeChanges returns the part of the summary that says how the saved pages have changed.
func (s *settings) describeChanges(c changes, removed int) (text string) {
	looksForChanges := s.given("max-age") || s.recrawl.trustSitemaps || s.recrawl.prune
	if looksForChanges && s.out != "" { // Without the store, every page would count as new.
		text = fmt.Sprintf(", %d new, %d changed", c.added, c.changed)
	}
	if s.recrawl.prune {
		text += fmt.Sprintf(", %d removed", removed)
	}
	return text
}

// A pruneStatus is how far pruning has come. It is safe for concurrent use.
type pruneStatus struct{ latest atomic.Pointer[hook.Pruning] }

func (s *pruneStatus) set(p hook.Pruning) { s.latest.Store(&p) }

// text returns "" until pruning has begun.
func (s *pruneStatus) text() string {
	p := s.latest.Load()
	switch {
	case p == nil:
		return ""
	case p.Stage == hook.Asking:
		return fmt.Sprintf("pruning: asked for %d of %s that may have left the site", p.Done, plural(p.Total, "URL"))
	case p.Stage == hook.Deleting:
		return fmt.Sprintf("pruning: deleted %d of %s", p.Done, plural(p.Total, "URL"))
	}
	return "pruning: listing the saved pages"
}
