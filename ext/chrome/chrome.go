// Package chrome fetches pages as they are after their scripts have run, with a
// headless Chrome or Chromium.
//
// The browser has no network of its own. The document, and each request that it
// makes, goes through a [crawler.HTTPFetcher], so the private-address rule and
// the size limit hold. That allows GET alone: a page's other methods, its
// WebSockets and its service workers fail. Frames, images, icons, fonts and media
// are not loaded, since they add nothing to the document.
//
// A page may make 1,000 requests, six at a time. It may reach a private address only
// if that is its own host and port, and a seed names them. Its requests to other
// origins are sent without the crawl's headers. Each page starts with empty storage.
// Its scripts cannot read the server's cookies, and the cookies that they set end
// with the page. Only http and https URLs are rendered.
//
// The browser's sandbox stays on, except as root, where it cannot start with one.
package chrome

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/sitemap"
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
}

// A Fetcher is a [crawler.Fetcher] that renders HTML pages. Each gets a new tab
// that shares nothing with the others but the HTTPFetcher's cookies.
type Fetcher struct {
	program, waitFor string
	network          network
	ownsHTTP         bool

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
	if err == nil && opts.WaitFor != "" {
		if err = b.checkSelector(opts.WaitFor); err != nil {
			b.stop()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("chrome: %w", err)
	}
	life, end := context.WithCancelCause(context.Background())
	f := &Fetcher{
		program:  opts.Browser,
		waitFor:  opts.WaitFor,
		network:  newNetwork(cmp.Or(opts.HTTP, &crawler.HTTPFetcher{})),
		ownsHTTP: opts.HTTP == nil,
		life:     life,
		tabs:     make(chan struct{}, cmp.Or(opts.Tabs, defaultTabs)),
		browser:  b,
	}
	f.close = sync.OnceFunc(func() {
		end(errClosed)
		f.release()
	})
	return f, nil
}

// Fetch implements [crawler.Fetcher]. For an HTML page with a 2xx status, the
// body is the document in UTF-8 once it is ready; if a script leaves the page
// before then, the response is a 302 to where it went. Any other response comes
// back as it is. The failure of a tab or of the browser is [crawler.Transient].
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
	resp, err = f.render(ctx, document{own, resp})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && f.life.Err() != nil:
		return nil, fmt.Errorf("chrome: %w", errClosed)
	case errors.Is(err, crawler.ErrTooLarge):
		return nil, err
	case err != nil:
		return nil, crawler.Transient(fmt.Errorf("chrome: %w", err))
	}
	return resp, nil
}

// asksForPage reports whether req is a GET for a page, or a GET whose purpose is unknown.
func asksForPage(req *crawler.Request) bool {
	return (req.Method == "" || req.Method == http.MethodGet) && (req.Purpose == crawler.PurposePage || req.Purpose == 0)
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
	return resp.Status/100 == 2 && resp.Status != http.StatusPartialContent && text.KindOf(text.ContentType(resp.Header), resp.Body).IsHTML()
}

// isDocument reports whether a response is for the browser.
func isDocument(resp *crawler.Response) bool { return len(resp.Body) > 0 && mayBeDocument(resp) }

// render returns as soon as there is an outcome, and closes the tab afterwards.
func (f *Fetcher) render(ctx context.Context, doc document) (*crawler.Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	select {
	case f.tabs <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	type outcome struct {
		resp *crawler.Response
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() { <-f.tabs }()
		t, err := f.openTab()
		if err != nil {
			done <- outcome{nil, err}
			return
		}
		defer t.close()
		resp, err := t.render(ctx, doc, f.network, f.waitFor)
		done <- outcome{resp, err}
	}()
	select {
	case o := <-done:
		return o.resp, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// openTab opens a tab. If the browser has died, it starts a new one first.
func (f *Fetcher) openTab() (*tab, error) {
	f.mu.Lock()
	b, err := f.browser, f.life.Err()
	if err == nil && b.ctx.Err() != nil {
		b.stop()
		if b, err = launch(f.life, f.program); err == nil {
			f.browser = b
		}
	}
	f.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return b.openTab()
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
	for range cap(f.tabs) {
		f.tabs <- struct{}{}
	}
	f.network.closeThirdParty()
	if f.ownsHTTP {
		f.network.site.CloseIdleConnections()
	}
}
