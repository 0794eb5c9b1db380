package crawler

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/stream"
	"github.com/crawler/crawler/internal/weburl"
)

// A Fetcher makes one request: it follows no redirect and makes no retry, since the
// crawler applies its scope, robots.txt and pacing to each.
//
// Fetch is called concurrently. It returns promptly, with the context's error,
// once that is done. Any status is a Response, not an error. An error is final
// unless it is a timeout or marked by [Transient]. For robots.txt, a final error
// that is not a [net.Error] or a TLS error means that there is no such file, so a
// fake need not know about it.
//
// A Fetcher that dials must keep to the request's PublicOnly. It should stop
// reading at MaxBytes, which the crawler checks only afterwards.
//
// Fetch must not change the request, and the response belongs to the caller.
// Whoever makes a Fetcher closes it. crawlertest.TestFetcher checks these rules.
type Fetcher interface {
	Fetch(ctx context.Context, req *Request) (*Response, error)
}

// FetcherFunc makes a function a [Fetcher].
type FetcherFunc func(context.Context, *Request) (*Response, error)

// Fetch calls f.
func (f FetcherFunc) Fetch(ctx context.Context, req *Request) (*Response, error) { return f(ctx, req) }

// A Request asks for one URL.
type Request struct {
	URL    string
	Header http.Header

	// MaxBytes caps the decoded body: a longer one is [ErrTooLarge], never a
	// cut page. Zero means 64 MiB.
	MaxBytes int64

	// PublicOnly refuses private, loopback and link-local addresses. The crawler
	// sets it for every host that neither a seed nor [WithPrivateHosts] names.
	PublicOnly bool

	// Method is "" for GET. A Fetcher that sends another method confirms it in
	// [Response.Method]. One that does not know these fields sends a GET, and the
	// crawler then fails the URL.
	Method string `json:",omitempty"`
	Body   []byte `json:"-"` // It may hold a password, so do not log or save it.

	Purpose Purpose `json:"-"`

	// TakeBody, if it is set, wants to see a 2xx response before its body is read.
	// A Fetcher that can stream calls it before Fetch returns, with the status and
	// header, and with a reader of the decoded body to which MaxBytes does not apply.
	//
	// If TakeBody returns an error, Fetch returns that error. If it returns true,
	// the Fetcher reads no more, and returns the response with no Body. If it
	// returns false, it has read nothing, and the Fetcher goes on as usual.
	//
	// A Fetcher may ignore TakeBody, and the crawler then calls it on the whole body.
	// A wrapper that needs every body sets it to nil in its copy of the request.
	TakeBody func(resp *Response, body io.Reader) (taken bool, err error) `json:"-"`
}

// A Purpose says what a request is for. The zero value says that it is unknown.
type Purpose int

// The purposes.
const (
	PurposePage    Purpose = iota + 1 // A seed or a link leads to the URL.
	PurposeAsset                      // A page loads the URL in order to be shown, and none has linked to it.
	PurposeRobots                     // The URL is a robots.txt, or one redirects to it.
	PurposeSitemap                    // The URL is a sitemap or a sitemap index.

	// PurposeProbe asks only whether a URL answers: to see if a failing host is down
	// (see [WithMaxOutage]), or before [WithPrune] deletes anything. The crawler looks
	// at the status alone, so a Fetcher need not read, render or record the body.
	PurposeProbe
)

// String returns "page", "asset", "robots.txt", "sitemap", "probe" or "unknown".
func (p Purpose) String() string {
	switch p {
	case PurposePage:
		return "page"
	case PurposeAsset:
		return "asset"
	case PurposeRobots:
		return "robots.txt"
	case PurposeSitemap:
		return "sitemap"
	case PurposeProbe:
		return "probe"
	}
	return "unknown"
}

// A Response is a server's whole answer.
type Response struct {
	Status    int // Zero means 200, so that a fake is one line.
	Header    http.Header
	Body      []byte    // Any content encoding is removed. The charset is as it was sent.
	FetchedAt time.Time // The crawler fills it in if it is zero.
	Method    string    `json:",omitempty"` // The [Request.Method] that was sent.
}

// An HTTPFetcher is the default [Fetcher]. It keeps connections alive, speaks
// HTTP/2, decodes gzip, br and zstd, keeps cookies as a browser does, and by
// default takes its proxy from the environment. It opens at most 1,024 sockets,
// or half of the files that the process may open if that is fewer. It remembers each
// host's address for a few minutes, and resumes TLS sessions.
//
// If a connection drops a GET without an answer, as an idle one may, the fetcher
// sends it on a new connection, at most three times in all. It sends any other
// method again only if the server says that it has not acted on the request.
//
// The zero value is ready to use. Do not change or copy it after the first use.
type HTTPFetcher struct {
	// Client, if set, supplies the Transport, Jar and Timeout where it has
	// them: to log in first, or to share connections. The fetcher's bounds on
	// sockets and cookies do not apply to a Transport or Jar of the caller's.
	Client *http.Client

	// PublicOnly sets [Request.PublicOnly] for every request, seeds included.
	//
	// The fetcher checks the resolved address when it connects. Behind a proxy or
	// the Client's own Transport it does not make the connection itself, so it can
	// refuse only literal addresses and localhost. That is not enough for this
	// field, so in those cases every request fails.
	PublicOnly bool

	// TLSConfig, if set, is used for every TLS connection: to trust a private
	// certificate authority, or to present a client certificate. The address
	// guard and HTTP/2 keep working. It is an error to set it together with a
	// Client that has its own Transport.
	TLSConfig *tls.Config

	// Proxy, if set, carries every request, whatever the environment says. Its
	// scheme is http, https, socks5 or socks5h, and it may hold a user name and
	// password. It is an error to set it together with PublicOnly, or with a
	// Client that has its own Transport.
	Proxy *url.URL

	once sync.Once
	get  *httpget.Client
	err  error
}

func (f *HTTPFetcher) client() (*httpget.Client, error) {
	f.once.Do(func() {
		f.get, f.err = httpget.New(httpget.Config{Base: f.Client, PublicOnly: f.PublicOnly, TLS: f.TLSConfig, Proxy: f.Proxy})
	})
	return f.get, f.err
}

// Fetch implements [Fetcher]. It marks network failures as [Transient], except
// those that a retry would not mend: a name that does not exist, a bad
// certificate, a server that does not speak TLS, and a proxy's refusal.
func (f *HTTPFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	var sent io.Reader
	if len(req.Body) > 0 {
		sent = bytes.NewReader(req.Body)
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.Method, req.URL, sent)
	if err != nil {
		return nil, err
	}
	for name, values := range req.Header {
		httpReq.Header[name] = slices.Clip(values) // An append then cannot write to the caller's slice.
	}
	limits := httpget.Limits{MaxBytes: req.MaxBytes, PublicOnly: req.PublicOnly}
	if req.TakeBody != nil {
		limits.TakeBody = func(resp *http.Response, body io.Reader) (bool, error) {
			return req.TakeBody(&Response{Status: resp.StatusCode, Header: resp.Header, Method: req.Method}, body)
		}
	}
	resp, body, err := client.Do(httpReq, limits)
	if network, ok := errors.AsType[*httpget.NetworkError](err); ok && !network.Permanent {
		err = Transient(err)
	}
	if err != nil {
		return nil, err
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Body: body, FetchedAt: time.Now(), Method: req.Method}, nil
}

// CloseIdleConnections closes the connections that f opened and is not using.
// It leaves those of the Client's own Transport alone.
func (f *HTTPFetcher) CloseIdleConnections() {
	if client, err := f.client(); err == nil {
		client.Close()
	}
}

// FSFetcher returns a [Fetcher] that serves file:///NAME from fsys, and nothing
// else, as a static web server would. It types a file by its extension, serves
// a folder's index.html, redirects a folder's name to the same with a final
// slash, and answers 404 for what is missing.
func FSFetcher(fsys fs.FS) Fetcher { return fsFetcher{fsys} }

type fsFetcher struct{ fsys fs.FS }

func (f fsFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if req.Method != "" && req.Method != http.MethodGet {
		return nil, fmt.Errorf("the file fetcher cannot send %s", req.Method)
	}
	code, header, body, err := fsget.Get(f.fsys, req.URL, req.MaxBytes)
	if err != nil {
		return nil, err
	}
	return &Response{Status: code, Header: header, Body: body, FetchedAt: time.Now()}, nil
}

// A requester is the crawl's side of the Fetcher. It builds each request, times
// it, and checks the answer, since not every Fetcher keeps to the limits.
type requester struct {
	config  *config
	seeds   *seeds.Set
	fetcher Fetcher
	own     *HTTPFetcher // It is set if the crawl made the fetcher, and so must close it.
}

func newRequester(cfg *config, set *seeds.Set) (*requester, error) {
	r := &requester{config: cfg, seeds: set, fetcher: cfg.fetcher}
	if r.fetcher == nil {
		r.own = &HTTPFetcher{}
		r.fetcher = r.own
	}
	if _, isHTTP := r.fetcher.(*HTTPFetcher); isHTTP {
		if i := slices.IndexFunc(set.URLs, weburl.IsFile); i >= 0 {
			return nil, fmt.Errorf("seed %q: a local file needs WithFetcher(FSFetcher(...))", set.URLs[i])
		}
	}
	return r, nil
}

func (r *requester) close() {
	if r.own != nil {
		r.own.CloseIdleConnections()
	}
}

func (r *requester) header(url string) http.Header {
	header := http.Header{"User-Agent": {r.config.userAgent}, "Accept": {"text/html,application/xhtml+xml,*/*;q=0.8"}}
	r.seeds.Authorize(header, r.config.headers, url)
	return header
}

// editHeader applies the functions of WithHeaderFunc.
func (r *requester) editHeader(ctx context.Context, url string, header http.Header) error {
	for i := 0; i < len(r.config.headerFuncs) && r.seeds.Trusts(url); i++ {
		if err := r.config.headerFuncs[i](ctx, url, header); err != nil {
			return err
		}
	}
	return nil
}

// headerForVary returns the header by which the store tells one user's page from another's.
func (r *requester) headerForVary(ctx context.Context, url string) (http.Header, error) {
	header := r.header(url)
	return header, r.editHeader(ctx, url, header)
}

func (r *requester) newRequest(url string, purpose Purpose, maxBytes int64) *Request {
	return &Request{URL: url, Header: r.header(url), MaxBytes: maxBytes, PublicOnly: !r.seeds.MayBePrivate(url), Purpose: purpose}
}

// requestFor returns the request for the URL of a task. stored is the stale copy, or nil.
func (r *requester) requestFor(goal route.Goal, depth int, stored *storedCopy) *Request {
	req := r.newRequest(goal.URL, PurposePage, r.config.maxBytes)
	switch {
	case goal.Action == route.ReadSitemap:
		req.Purpose, req.MaxBytes = PurposeSitemap, sitemap.MaxBytes
	case goal.Action == route.Send:
		req.Method, req.Body = goal.Trail.Payload.Method, []byte(goal.Trail.Payload.Body)
	case route.IsOnlyAsset(depth):
		req.Purpose = PurposeAsset
	}
	goal.AddBrowserHeaders(req.Header)
	if stored != nil {
		cache.AddValidators(req.Header, stored.response.Header)
	}
	return req
}

// prepare finishes the header of req. If the user's code fails and the crawl can go
// on, it returns the answer that stands for the request.
func (r *requester) prepare(ctx context.Context, req *Request) (failed *polite.Answer, _ error) {
	err := r.editHeader(ctx, req.URL, req.Header)
	if err == nil {
		return nil, nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		err = cmp.Or(e.Err, errRejected)
	} else if !errors.Is(err, ErrTransient) {
		return nil, userError(ctx, "making the header for "+req.URL, err)
	}
	// A final error would say that there is no robots.txt, and so allow everything.
	mayPass := errors.Is(err, ErrTransient) || req.Purpose == PurposeRobots
	return &polite.Answer{Err: fmt.Errorf("making the header: %w", err), Transient: mayPass}, ctx.Err()
}

// send makes a request. The response is valid if the answer has no error. body is
// nil if the user has no say in what happens to the body.
func (r *requester) send(ctx context.Context, req *Request, body *bodyTaker) (Response, polite.Answer) {
	start := time.Now()
	resp, err := r.fetchInTime(ctx, req, body)
	answer := polite.Answer{Status: resp.Status, Header: resp.Header, Body: resp.Body, Took: time.Since(start), Err: err}
	if err != nil {
		answer.Transient = errors.Is(err, ErrTransient) || httpget.IsTimeout(err)
		answer.Network, answer.TooLarge = httpget.IsNetwork(err), errors.Is(err, ErrTooLarge)
	}
	r.config.logger.LogAttrs(ctx, slog.LevelDebug, "request", slog.String("url", req.URL),
		slog.Int("status", resp.Status), slog.Duration("took", answer.Took), slog.Any("error", err))
	return resp, answer
}

func (r *requester) fetchInTime(ctx context.Context, req *Request, body *bodyTaker) (Response, error) {
	timed, cancel := body.watch(ctx, req, r.config.timeout)
	defer cancel()
	got, err := r.fetcher.Fetch(timed, req)
	err = cmp.Or(err, body.brokeOff())
	switch {
	case err != nil && timed.Err() != nil:
		if !errors.Is(err, timed.Err()) {
			err = fmt.Errorf("%w: %w", timed.Err(), err)
		}
		if body.brokeOff() != nil {
			return Response{}, fmt.Errorf("timeout: no more of the body came for %v: %w", r.config.timeout, err)
		}
		return Response{}, fmt.Errorf("timeout: no whole answer within %v: %w", r.config.timeout, err)
	case err != nil:
		return Response{}, err
	case got == nil:
		return Response{}, errors.New("the fetcher returned neither a response nor an error")
	case req.Method != "" && got.Method != req.Method:
		return Response{}, errors.New("the fetcher did not confirm the method in Response.Method, so it may have sent a GET")
	}
	resp := withDefaults(got)
	if resp.FetchedAt.IsZero() {
		resp.FetchedAt = time.Now()
	}
	if status.IsPage(resp.Status) && !body.offer(ctx, &Page{Response: resp}) {
		if err := httpget.CheckSize(int64(len(resp.Body)), req.MaxBytes); err != nil {
			return Response{}, err
		}
	}
	return resp, nil
}

func withDefaults(r *Response) Response {
	resp := *r
	resp.Status = cmp.Or(resp.Status, http.StatusOK)
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	return resp
}

// withoutCredentials returns a copy of r that is safe to put in an event.
func withoutCredentials(r Response) *Response {
	r.Header = r.Header.Clone()
	for _, name := range []string{"Set-Cookie", "Cookie", "Authorization", "Proxy-Authorization", "Authentication-Info", "Proxy-Authentication-Info"} {
		r.Header.Del(name)
	}
	for i, location := range r.Header["Location"] {
		r.Header["Location"][i] = weburl.Redact(location)
	}
	return &r
}

// A bodyTaker applies WithResponseFilter and WithStream to the page of one visit.
// A nil *bodyTaker takes nothing.
type bodyTaker struct {
	visit *visit

	asked    bool           // The Fetcher, or else the visit, has shown it the page.
	declined bool           // A filter does not want the page.
	streamed *Page          // This page has gone to a stream's function.
	err      error          // That function returned this.
	reader   *stream.Reader // It is set if the body came straight from the Fetcher.
}

// watch sets req.TakeBody, and returns the context that times req. If a stream takes
// the body, that context ends only when the body stops coming.
func (t *bodyTaker) watch(ctx context.Context, req *Request, limit time.Duration) (context.Context, context.CancelFunc) {
	if t == nil {
		return context.WithTimeout(ctx, limit)
	}
	timed, timeout, cancel := stream.WithTimeout(ctx, limit)
	req.TakeBody = func(resp *Response, body io.Reader) (bool, error) {
		page := &Page{Response: withDefaults(resp)}
		if !status.IsPage(page.Status) || req.Method != "" && page.Method != req.Method {
			return false, nil
		}
		page.FetchedAt = time.Now()
		return t.take(ctx, page, func() io.Reader {
			t.reader = timeout.Watch(body, &t.visit.crawl.reporter.counts.bytes)
			return t.reader
		}), t.brokeOff()
	}
	return timed, cancel
}

// offer applies the filters and streams to a page that is already in memory, unless
// the Fetcher has done so. It reports whether one of them has taken the page.
func (t *bodyTaker) offer(ctx context.Context, page *Page) (taken bool) {
	if t == nil || t.asked {
		return t.hasTaken()
	}
	return t.take(ctx, new(*page), func() io.Reader { return bytes.NewReader(page.Body) })
}

func (t *bodyTaker) take(ctx context.Context, page *Page, open func() io.Reader) (taken bool) {
	*t = bodyTaker{visit: t.visit, asked: true}
	cfg, url := t.visit.crawl.config, t.visit.goal.URL
	if t.declined = slices.ContainsFunc(cfg.filters, func(accept func(string, http.Header) bool) bool { return !accept(url, page.Header) }); t.declined {
		return true
	}
	i := slices.IndexFunc(cfg.streams, func(s streamRule) bool { return s.match(url, page.Header) })
	if i < 0 {
		return false
	}
	page.Body, t.streamed = nil, page
	page.place(t.visit.goal)
	page.parsed = &parsed{base: weburl.NewBase(url, nil), limit: dom.NewLimit(ctx, cfg.timeout)}
	if err := cfg.streams[i].read(ctx, page, open()); err != nil {
		t.err = userError(ctx, "streaming "+url, err)
	}
	return true
}

func (t *bodyTaker) hasTaken() bool { return t != nil && (t.declined || t.streamed != nil) }

// brokeOff returns the error of a stream that was cut short, whatever the user's
// function made of it.
func (t *bodyTaker) brokeOff() error {
	if t == nil || t.reader == nil || t.reader.Err() == nil {
		return nil
	}
	return Transient(fmt.Errorf("reading stopped short: %w", t.reader.Err()))
}
