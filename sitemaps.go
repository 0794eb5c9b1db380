package crawler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/crawler/crawler/internal/firstpass"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/strategy"
)

// WithTrustSitemaps lets a sitemap's lastmod say whether a stored page is fresh, whatever
// [WithMaxAge] says. The page needs no request if its lastmod is unchanged and surely before
// its fetch. Otherwise it is revalidated, as is a page that has left the sitemaps. Other pages
// follow WithMaxAge, whose default becomes 0. It needs [WithStore], and turns on [WithSitemaps].
//
// The sitemaps of Run's seeds are read before any page, and before the pauses that a
// stored frontier remembers. Their first two million URLs count.
func WithTrustSitemaps(trust bool) Option { return set(func(c *config) { c.trustSitemaps = trust }) }

// readSitemapsFirst reads the seeds' sitemaps, for a crawl that trusts them. It returns
// the step for the rest of the crawl, which does not repeat their requests.
func (cr *crawl) readSitemapsFirst(ctx context.Context, step strategy.Step) (strategy.Step, error) {
	return firstpass.Run(ctx, step, cr.config.workers(), cr.seeded(cr.router.SitemapSeeds()), route.IsSitemap)
}

// findSitemaps ends a task whose URL is the root of a seed's origin, once robots.txt
// has been asked for, or the host has refused the task.
func (v *visit) findSitemaps(ctx context.Context, refusal error) (*route.Next, error) {
	logger := v.crawl.config.logger
	host := slog.String("host", v.lease.Host)
	listed, unreachable := v.host.Sitemaps(v.goal.URL, refusal)
	edges, err := route.ToSitemaps(v.goal.URL, listed)
	if err != nil {
		hook.Warn(ctx, logger, hook.BadSitemap, "robots.txt lists a sitemap that cannot be requested", host, slog.Any("cause", err))
	}
	if unreachable == nil {
		return done(edges), nil
	}

	// The task is parked, since the next run may be able to read robots.txt.
	if v.crawl.config.obeyRobots {
		// Until then nothing is allowed. Each page that needs a request fails for that, and
		// a crawl that only replays its store is not to fail.
		hook.Warn(ctx, logger, hook.BadSitemap, "the sitemaps are left out, because robots.txt could not be read", host, slog.Any("cause", unreachable))
		return &route.Next{Do: route.Park}, nil
	}
	failure := Error{URL: v.goal.URL + "robots.txt", Err: fmt.Errorf("%w, so the sitemaps that it may name are left out", unreachable)}
	return &route.Next{Do: route.Park, Edges: edges}, v.sendFailure(ctx, &failure)
}

// deliverSitemap follows the entries of a sitemap. If it is damaged, those that could be
// read are still followed.
func (v *visit) deliverSitemap(ctx context.Context) (*route.Next, error) {
	edges, err := v.crawl.router.FromSitemap(v.goal, v.page.Body)
	if err != nil {
		return done(edges), v.reportFailure(ctx, Error{Status: http.StatusOK, Err: err})
	}
	return done(edges), nil
}

// isSeedSitemap reports whether the page is a seed that has turned out to be a sitemap or a feed.
func (v *visit) isSeedSitemap() bool {
	return v.crawl.config.sitemaps && v.crawl.router.IsSeed(v.goal) && sitemap.Is(v.page.Body)
}

// addSitemapEntries adds the entries of such a seed to the edges that it has as a page.
func (v *visit) addSitemapEntries(asPage route.Edges) (route.Edges, error) {
	edges, err := v.crawl.router.FromSeedSitemap(v.goal, v.page.Body, asPage)
	v.surveyed.badSitemap = err
	return edges, err
}

// meansNoSitemap reports whether e says only that a sitemap which the crawl guessed is not there.
func meansNoSitemap(goal route.Goal, e *Error) bool {
	if !goal.Path.Guessed {
		return false
	}
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// If robots.txt is unreachable, the seed has already failed for that reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}

// noSitemap warns of the first site at which the crawl looked for a sitemap and found none.
func (r *reporter) noSitemap(ctx context.Context, guess route.Goal, e *Error) {
	if e.Status == 0 || !strings.HasSuffix(guess.LinkedAs(), "/sitemap.xml") {
		return
	}
	r.warnOfNoSitemap.Do(func() {
		hook.Warn(ctx, r.logger, hook.NoSitemap, "robots.txt names no sitemap, and there is none at /sitemap.xml; give any other as a seed",
			slog.String("host", route.Host(guess.LinkedAs())))
	})
}
