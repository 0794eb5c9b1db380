package crawler

import (
	"context"
	"iter"
	"slices"

	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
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
// from the others given here. Those are the URLs in scope that now answer 404 or 410, or
// that nothing leads to. Each has a [Removed] event at the end of the crawl. The Store,
// if there is one, must be a [Prunable]. The default of [WithMaxAge] becomes 0.
//
// Nothing is deleted unless this run has seen the whole crawl. Run returns [ErrNotPruned]
// after a stop, a page limit, a depth limit that left links unfollowed, a failure that
// may pass or a seed that failed, and in a crawl that was resumed or shared.
//
// A page that is linked and not read, such as one that now answers 403, is kept. So is
// all that its stored copy leads to. If its links cannot be known, only the URLs that
// answer 404 or 410 are deleted, and Run returns ErrNotPruned if that spared any others.
//
// A temporary redirect and the answer to a form are never stored. If one of them stops
// leading to a page, nothing does, and that page is deleted. The links that handlers add
// are not stored either. If they add none in this run, an unread page is taken to have had none.
//
// It is repeatable. The crawl holds about 30 bytes for each URL that its pages name.
func WithPrune(also ...Prunable) Option {
	return setIf(!slices.Contains(also, nil), "WithPrune", "an argument is nil", func(c *config) {
		c.prunes = true
		for _, target := range also {
			c.pruned = append(c.pruned, target)
		}
	})
}

// newSurvey returns nil for a crawl that does not prune.
func (cr *crawl) newSurvey() *prune.Survey {
	if !cr.config.prunes {
		return nil
	}
	settings := prune.Settings{Normalize: cr.config.normalize, InScope: cr.router.Covers, AddsNoLinks: cr.config.hooks.AddsNoLinks}
	if cr.config.store != nil {
		settings.Copy = cr.cache.lastCopy
	}
	return prune.NewSurvey(settings)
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
