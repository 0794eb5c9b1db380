// Package linkcheck finds the broken links of a web site or a folder, each with
// every page and line that names it.
//
//	report, err := linkcheck.Check(ctx, linkcheck.Options{}, "https://example.com/")
//
// In a test, package linkchecktest does the same with no socket.
//
// A check asks for every URL that the site's pages and style sheets name. A URL is
// broken if it fails, if its #fragment is not on the page, if its redirects loop,
// or if it is malformed. A body is downloaded only if it can hold links or anchors.
//
// # What is checked
//
//   - In HTML: links, nofollow ones too; frames, cite, longdesc and refreshes; all
//     assets, those of a srcdoc and an import map too; and link elements such as canonical,
//     alternate and manifest.
//   - In meta elements: og:url, the images and media of Open Graph and Twitter, and
//     the URLs of citations.
//   - In CSS, url(), @import and image-set(); in a module script, static imports; and
//     in a web app manifest, start_url, icons and screenshots.
//
// A fragment must be an id or the name of an a element, as written or
// percent-decoded. It is kept through redirects, unless one sets its own, and through
// a page that only refreshes to another. A file: URL is broken, unless it leads into
// a folder that has no published host.
//
// A URL is unchecked if robots.txt forbids it or cannot be read, it answers 429, its
// address is private, it looks like a trap, or it is past the depth limit. So is one
// that holds a placeholder such as {{id}}, that has a route such as #/a or #!a in place
// of an anchor, or that is on the host of a [Folder.BaseURL] and outside its path.
//
// These are passed over: #top, text fragments, and the fragments of assets and of files
// that are not HTML; mailto:, tel:, data: and the schemes of apps; form actions,
// templates and comments; and a link element that names a host or a service, such as
// preconnect. The links of a srcdoc, and the content of SVG files and PDFs, are not
// read. A folder's file names match in letter case as its file system does.
//
// A check keeps no body. Its memory grows with the distinct URLs, the anchors (8
// bytes each), and the mentions of URLs that are not yet known to be good (16 bytes
// each).
package linkcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"sync"

	"github.com/crawler/crawler"
)

// Options say what a check covers. The zero value checks the seeds' own hosts.
type Options struct {
	// Folders are read in place of the hosts where they are published.
	Folders []Folder

	// External also asks for each URL outside the site, once. The check goes no
	// further from there. Without it, a check of folders makes no network request.
	External bool

	// Exclude, if set, leaves out each URL for which it returns true. It is asked about
	// a URL without its fragment, and again with it. If it returns true only for the
	// second, the URL is checked and its fragment is not. It is called concurrently.
	Exclude func(url string) bool

	// Accept lists the statuses that do not make a URL broken, such as 403.
	Accept []int

	// Scope says whether a URL is a part of a seed's site. If a seed redirects
	// within its host, the new URL is a seed too. The default is [crawler.SameHost].
	Scope func(seed, to *url.URL) bool

	// Normalize and Fetcher stand for [crawler.WithNormalize] and [crawler.WithFetcher].
	Normalize func(*url.URL)
	Fetcher   crawler.Fetcher

	// Crawl holds other options, such as a delay or a header. Check refuses those that
	// have a field above, a response filter, a stream, a store and a frontier.
	Crawl []crawler.Option

	// Watch, if set, is called just before the crawl runs. It may subscribe to
	// events, or keep c in order to show progress.
	Watch func(c *crawler.Crawler)
}

// A Folder is a static site. No robots.txt applies to its files. That of the real host
// applies to the rest of that host.
type Folder struct {
	// Dir is the folder's path, which starts each [Referrer.File]. If FS is nil,
	// the files are read from Dir.
	Dir string
	FS  fs.FS

	// BaseURL says where the folder is published, as in "https://example.com/docs/"
	// or just "/docs/". Links to there are read from the folder. The default is "file:///".
	BaseURL string

	// CleanURLs finds about.html for /about, as many hosts do.
	CleanURLs bool
}

// ErrIncomplete reports a check that stopped before it had read the whole site.
// The error also wraps the cause.
var ErrIncomplete = errors.New("the check is incomplete")

// Check checks the site that the seeds lead to, with no depth limit unless
// [Options.Crawl] sets one. A seed that is the BaseURL of a folder stands for every
// HTML file in it, linked or not. With no seeds, Check checks all the folders.
//
// A broken link is not an error. If the error is [ErrIncomplete], the report has
// what was found until then. With any other error, the report is empty.
func Check(ctx context.Context, opts Options, seeds ...string) (Report, error) {
	report, err := check(ctx, opts, seeds)
	report.stopped = err
	return report, err
}

func check(ctx context.Context, opts Options, seeds []string) (Report, error) {
	if err := opts.validate(); err != nil {
		return Report{}, err
	}
	site, err := newSite(opts, seeds)
	if err != nil {
		return Report{}, err
	}
	if opts.Fetcher == nil {
		web := &crawler.HTTPFetcher{}
		defer web.CloseIdleConnections()
		opts.Fetcher = web
	}
	s := newSurvey(opts, site)
	c, err := crawler.New(s.crawlOptions()...)
	if err != nil {
		return Report{}, err
	}

	// The channels are closed when Run returns.
	var listeners sync.WaitGroup
	failures, _ := crawler.On[*crawler.Error](c)
	listeners.Go(func() {
		for e := range failures {
			s.noteFailure(e)
		}
	})
	skips, _ := crawler.On[*crawler.Skipped](c)
	listeners.Go(func() {
		for e := range skips {
			s.noteSkip(e)
		}
	})
	if opts.Watch != nil {
		opts.Watch(c)
	}
	err = c.Run(ctx, site.seeds...)
	listeners.Wait()

	report, gap := s.report(err == nil)
	switch {
	case gap != nil && report.Pages == 0 && (err == nil || errors.Is(err, crawler.ErrNoPages)):
		err = fmt.Errorf("%w: %w", crawler.ErrNoPages, gap)
	case err == nil && report.Pages == 0:
		err = crawler.ErrNoPages
	case err == nil:
		err = gap
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return report, err
}
