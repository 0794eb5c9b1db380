// Package linkchecktest checks a site's links in a test, with no socket.
// Package [linkcheck] says what is checked.
package linkchecktest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// Folder checks every HTML file of a folder. If a link is broken or the check is
// incomplete, it fails the test with the report. It logs the URLs that went unchecked.
func Folder(tb testing.TB, folder linkcheck.Folder, opts linkcheck.Options) {
	tb.Helper()
	opts.Folders = append(slices.Clip(opts.Folders), folder)
	test(tb, opts, nil)
}

// Handler is [Folder] for the site that h serves. It opens no socket to h,
// and ignores h's robots.txt.
//
// A seed is a path, such as "/admin/", and the default is "/". Give a whole URL if
// the pages link to their own site by its name: h then answers for that host.
func Handler(tb testing.TB, h http.Handler, opts linkcheck.Options, seeds ...string) {
	tb.Helper()
	seeds = slices.Clone(seeds)
	if len(seeds) == 0 {
		seeds = []string{"/"}
	}
	served := map[string]bool{}
	for i := range seeds {
		if strings.HasPrefix(seeds[i], "/") {
			seeds[i] = "https://site.test" + seeds[i]
		}
		if u, _, err := weburl.ParseSeed(seeds[i]); err == nil { // Check reports a bad seed.
			served[weburl.Site(weburl.Host(u))] = true
		}
	}
	handler := crawlertest.Serve(tb, h)
	web := opts.Fetcher
	if web == nil {
		own := &crawler.HTTPFetcher{}
		defer own.CloseIdleConnections()
		web = own
	}
	opts.Fetcher = crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		switch {
		case !served[weburl.Site(weburl.Host(req.URL))]:
			return web.Fetch(ctx, req)
		case req.Purpose == crawler.PurposeRobots:
			return &crawler.Response{Status: http.StatusNotFound}, nil
		}
		return handler.Fetch(ctx, req)
	})
	if !opts.External { // A handler that fails is at fault, so the test does not wait for it to recover.
		opts.Crawl = append([]crawler.Option{crawler.WithRetries(0)}, opts.Crawl...)
	}
	test(tb, opts, seeds)
}

func test(tb testing.TB, opts linkcheck.Options, seeds []string) {
	tb.Helper()
	report, err := linkcheck.Check(tb.Context(), opts, seeds...)
	if err != nil {
		tb.Errorf("linkcheck: %s", text.Inert(err.Error()))
	}
	var out strings.Builder
	err = report.WriteText(&out)
	switch {
	case err != nil:
		tb.Errorf("linkcheck: %v", err)
	case len(report.Broken) > 0:
		tb.Errorf("linkcheck: %d broken:\n%s", len(report.Broken), &out)
	case len(report.Unchecked) > 0:
		tb.Logf("linkcheck:\n%s", &out)
	}
}
