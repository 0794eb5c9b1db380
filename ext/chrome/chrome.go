// Package chrome fetches pages as they are after their scripts have run, with a
// headless Chrome or Chromium. A browser costs far more than a plain request, so
// [Options.Auto] uses it only for the pages that seem to need it.
//
// The browser has no network of its own. The document, and each request that it
// makes, goes through a [crawler.HTTPFetcher], so the private-address rule and
// the size limit hold. A page may send GET, and POST under [Options.AllowPost]. Its
// other methods, its WebSockets and its service workers fail. Frames, images, icons,
// fonts and media are not loaded, since they add nothing to the document.
//
// A page may make 1,000 requests, six at a time. It may reach a private address only
// if that is its own host and port, and a seed names them. Its requests to other
// origins are sent without the crawl's headers. Each page starts with empty storage.
// Its scripts cannot read the server's cookies, and the cookies that they set end
// with the page. Only http and https URLs are rendered.
//
// Pages share a cache of 64 MiB for scripts and style sheets, which obeys
// Cache-Control. Requests for data are never cached.
//
// The browser's sandbox stays on, except as root, where it cannot start with one.
package chrome

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

const defaultTabs = 4

// Options are the settings of a [Fetcher]. The zero value is ready to use.
type Options struct {
	// Browser is the path or name of the program. By default it is the first
	// Chrome or Chromium on PATH or in its usual place.
	Browser string

	// Tabs is how many pages are rendered at once. The default is 4. The wait
	// for a tab counts against a request's timeout.
	Tabs int

	// WaitFor is a CSS selector. A page is ready once it matches, and fails if
	// it does not in time. By default a page is ready once its network has been
	// quiet for half a second, or after ten seconds at most.
	WaitFor string

	// HTTP makes the requests, with its settings. Its cookies and client
	// certificates are not used for a page's requests to other domains, though a
	// Transport that is not an [*http.Transport] is shared as it is.
	// By default the Fetcher has one of its own.
	HTTP *crawler.HTTPFetcher

	// Auto renders only the pages that seem to need it, and returns the rest as
	// the server sent them. It renders a sample of each kind of page, and looks
	// whether scripts added a word or a link. So it can miss a page that differs
	// from the others of its kind. WaitFor applies only to what is rendered.
	Auto bool

	// AllowPost lets a page's scripts post to its own site, as GraphQL clients
	// must. The site is the page's registered domain. A page that is retried
	// posts again, so use it only where that does no harm.
	AllowPost bool

	// Logger gets warnings that pages may lack some content, each at most once.
	// A warning has the attribute "url", for the first such page, and "kind":
	//
	//   - "post-refused": a POST needed AllowPost.
	//   - "post-unsent": a POST was to another site or from a form, and so is never sent.
	//   - "request-failed": a request for a script or for data failed, and a retry of
	//     the page is not due. The attribute "cause" names the request.
	//   - "still-loading": a page was taken while it waited for its own site.
	//   - "still-growing": a page grew for as long as it was scrolled.
	//   - "too-many-requests": a page wanted more than 1,000.
	//   - "auto-missed": Auto found that it had trusted a kind of page wrongly.
	//
	// By default nothing is logged.
	Logger *slog.Logger
}

// Stats count what a [Fetcher] has done so far.
type Stats struct {
	// Rendered is the number of pages that the browser has rendered, including
	// the samples of [Options.Auto]. An attempt that failed does not count.
	Rendered int

	// Bytes is the decoded size of the scripts, style sheets and data that those
	// pages downloaded, in any attempt. [crawler.Stats] does not count these.
	Bytes int64
}

// A Fetcher is a [crawler.Fetcher] that renders HTML pages. Each gets a new tab,
// which shares only the HTTPFetcher's cookies and the cache with the others.
type Fetcher struct {
	opts     Options
	network  *network
	warnings *warnings
	sampler  *sampler // It is nil without Auto.
	rendered atomic.Int64

	life  context.Context // It ends when Close is called.
	close func()
	tabs  chan struct{} // It holds a token for each goroutine that uses or is closing a tab.

	mu      sync.Mutex
	browser *browser
}

var errClosed = errors.New("the fetcher is closed")

// New starts a browser, which runs until Close: ctx bounds only the start. If
// there is no browser on PATH, the error wraps [os/exec.ErrNotFound].
func New(ctx context.Context, opts Options) (*Fetcher, error) {
	if opts.Tabs < 0 {
		return nil, fmt.Errorf("chrome: Tabs is %d, and must not be negative", opts.Tabs)
	}
	b, err := launch(ctx, opts.Browser)
	if err != nil {
		return nil, fmt.Errorf("chrome: %w", err)
	}
	if opts.WaitFor != "" {
		if err := b.checkSelector(opts.WaitFor); err != nil {
			b.stop()
			return nil, fmt.Errorf("chrome: %w", err)
		}
	}
	life, end := context.WithCancelCause(context.Background())
	f := &Fetcher{
		opts:     opts,
		network:  newNetwork(cmp.Or(opts.HTTP, &crawler.HTTPFetcher{})),
		warnings: newWarnings(opts.Logger),
		life:     life,
		tabs:     make(chan struct{}, cmp.Or(opts.Tabs, defaultTabs)),
		browser:  b,
	}
	if opts.Auto {
		f.sampler = newSampler()
	}
	f.close = sync.OnceFunc(func() {
		end(errClosed)
		f.release()
	})
	return f, nil
}

// Fetch implements [crawler.Fetcher]. For an HTML page with a 2xx status, the
// body is the document in UTF-8, once it is ready and has been scrolled to its
// end. If a script leaves the page before then, the response is a 302 to where it
// went. Any other response comes back as it is.
//
// The failure of a tab or of the browser is [crawler.Transient]. So is a page whose
// GET for a script or for data, from its own site, has failed for a reason that
// may pass, unless [Options.WaitFor] has matched. The error names that request.
//
// Only a GET for a page is rendered. A request with another method or another
// [crawler.Purpose] goes past the browser. [crawler.Request.TakeBody] is not called
// for a response that may be rendered, so the crawler applies it to the result.
func (f *Fetcher) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if !asksForPage(req) {
		return f.network.site.Fetch(ctx, req)
	}
	resp, err := f.network.site.Fetch(ctx, keepingDocuments(req))
	if err != nil {
		return nil, err
	}
	url, _, err := weburl.ParseSeed(req.URL)
	if err != nil {
		return nil, err
	}
	// Servers often label robots.txt and sitemaps as HTML, and rendering would ruin
	// them. A seed is asked for as a page, and may still turn out to be a sitemap.
	mayBeRobots := req.Purpose != crawler.PurposePage && weburl.PathAndQuery(url) == "/robots.txt"
	if !isDocument(resp) || mayBeRobots || sitemap.Is(resp.Body) {
		return resp, nil
	}

	// The goroutine that renders may outlast this call, and req is the caller's.
	own := crawler.Request{URL: url, Header: req.Header.Clone(), MaxBytes: req.MaxBytes, PublicOnly: req.PublicOnly}
	doc := document{req: own, resp: resp}
	if f.opts.Auto {
		resp, err = f.renderIfNeeded(ctx, doc)
	} else {
		resp, err = f.renderAlways(ctx, doc)
	}
	switch {
	case err == nil:
		return resp, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case f.life.Err() != nil:
		return nil, fmt.Errorf("chrome: %w", errClosed)
	case errors.Is(err, crawler.ErrTooLarge):
		return nil, err
	}
	return nil, crawler.Transient(fmt.Errorf("chrome: %w", err))
}

// asksForPage reports whether req is a GET for a page, or a GET whose purpose is unknown.
func asksForPage(req *crawler.Request) bool {
	isGet := req.Method == "" || req.Method == http.MethodGet
	mayBePage := req.Purpose == crawler.PurposePage || req.Purpose == 0
	return isGet && mayBePage
}

// keepingDocuments returns req with a TakeBody that leaves alone what may be a document.
func keepingDocuments(req *crawler.Request) *crawler.Request {
	if req.TakeBody == nil {
		return req
	}
	own := *req
	own.TakeBody = func(resp *crawler.Response, body io.Reader) (bool, error) {
		if mayBeDocument(resp) {
			return false, nil
		}
		return req.TakeBody(resp, body)
	}
	return &own
}

// mayBeDocument is isDocument for a response whose body may not have been read.
// With no Content-Type, only the body can tell that it is not HTML.
func mayBeDocument(resp *crawler.Response) bool {
	kind := text.KindOf(text.ContentType(resp.Header), resp.Body)
	return status.IsPage(resp.Status) && kind.IsHTML()
}

// isDocument reports whether a response is for the browser.
func isDocument(resp *crawler.Response) bool { return len(resp.Body) > 0 && mayBeDocument(resp) }

// Stats returns the counts so far. It may be called at any time, also after Close.
func (f *Fetcher) Stats() Stats {
	return Stats{Rendered: int(f.rendered.Load()), Bytes: f.network.downloaded.Load()}
}

// Close ends the browser and removes its profile. A Fetch that is rendering fails.
func (f *Fetcher) Close() error {
	f.close()
	return nil
}

func (f *Fetcher) release() {
	f.mu.Lock()
	f.browser.stop()
	f.mu.Unlock()
	// Once we hold every token, no goroutine is left that uses a tab.
	for range cap(f.tabs) {
		f.tabs <- struct{}{}
	}
	f.network.closeThirdParty()
	if f.opts.HTTP == nil {
		f.network.site.CloseIdleConnections()
	}
}
