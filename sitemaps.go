package crawler

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/crawler/crawler/internal/firstpass"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/strategy"
)

// WithTrustSitemaps lets a sitemap's lastmod say whether a stored page is fresh, whatever
// [WithMaxAge] says. The page needs no request if its lastmod is surely before its fetch,
// and is revalidated if not. So is a page that has left the sitemaps. Other pages follow
// WithMaxAge, whose default becomes 0. It needs [WithStore], and turns on [WithSitemaps].
//
// The sitemaps of Run's seeds are read before any page, and before the pauses that a
// stored frontier remembers. Their first two million URLs count.
func WithTrustSitemaps(trust bool) Option { return set(func(c *config) { c.trustSitemaps = trust }) }

// readSitemapsFirst reads the seeds' sitemaps if the crawl trusts them. It returns the
// step for the rest of the crawl.
func (cr *crawl) readSitemapsFirst(ctx context.Context) (strategy.Step, error) {
	if !cr.config.trustSitemaps {
		return cr.step, nil
	}
	workers := cr.config.concurrency
	if cr.config.strategy == Serial {
		workers = 1
	}
	return firstpass.Run(ctx, cr.step, workers, cr.survey.Seeded(cr.router.SitemapSeeds()), route.IsSitemap)
}

// findSitemaps ends a task whose URL is the root of a seed's origin.
func (v *visit) findSitemaps(ctx context.Context) route.Outcome {
	listed, known := v.host.Sitemaps(v.goal.URL)
	edges, err := route.ToSitemaps(v.goal.URL, listed)
	if err != nil {
		v.crawl.config.logger.LogAttrs(ctx, slog.LevelWarn, "robots.txt lists a sitemap that cannot be requested",
			slog.String("host", v.lease.Host), slog.Any("cause", err))
	}
	outcome := route.Finish(edges)
	if !known { // The next run may be able to read robots.txt.
		if outcome.Ending = route.Parked; v.crawl.config.obeyRobots {
			outcome.Edges = route.Edges{} // Until then nothing is allowed, and the seed has failed for that.
		}
	}
	return outcome
}

func (v *visit) deliverSitemap(ctx context.Context, body []byte) (route.Outcome, error) {
	edges, err := v.crawl.router.FromSitemap(v.goal, body)
	if err != nil {
		err = v.report(ctx, Error{Status: http.StatusOK, Err: err})
	}
	return route.Finish(edges), err
}

// meansNoSitemap reports whether a failure says only that a guessed sitemap is not there.
func meansNoSitemap(e Error) bool {
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// If robots.txt is unreachable, the seed has already failed for that reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}

// noSitemap warns of the first site at which the crawl looked for a sitemap and found none.
func (r *reporter) noSitemap(ctx context.Context, guess route.Goal, e Error) {
	if e.Status != 0 && strings.HasSuffix(guess.LinkedAs(), "/sitemap.xml") && !r.lacksSitemap.Swap(true) {
		r.logger.LogAttrs(ctx, slog.LevelWarn, "robots.txt names no sitemap, and there is none at /sitemap.xml; give any other as a seed",
			slog.String("host", route.Host(guess.LinkedAs())))
	}
}
