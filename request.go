package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// A requester is the crawl's side of the Fetcher. It builds each request, times
// it, and checks the answer, since not every Fetcher keeps to the limits.
type requester struct {
	config  *config
	seeds   *seeds.Set
	fetcher Fetcher
	own     *HTTPFetcher // It is set if the crawl made the fetcher, and so must close it.

	warnOfLostHeader sync.Once
}

func newRequester(cfg *config, set *seeds.Set) (*requester, error) {
	r := &requester{config: cfg, seeds: set, fetcher: cfg.fetcher}
	if r.fetcher == nil {
		r.own = &HTTPFetcher{}
		r.fetcher = r.own
	}
	if _, isHTTP := r.fetcher.(*HTTPFetcher); isHTTP {
		for seed := range set.All {
			if weburl.IsFile(seed) {
				return nil, fmt.Errorf("seed %q: a local file needs WithFetcher(FSFetcher(...))", seed)
			}
		}
	}
	return r, nil
}

func (r *requester) close() {
	if r.own != nil {
		r.own.CloseIdleConnections()
	}
}

func (r *requester) newRequest(url string, purpose Purpose, maxBytes int64) *Request {
	return &Request{URL: url, Header: r.header(url), MaxBytes: maxBytes, PublicOnly: !r.seeds.MayBePrivate(url), Purpose: purpose}
}

// newProbe returns a request that wants only the status of url.
func (r *requester) newProbe(url string) *Request {
	req := r.newRequest(url, PurposeProbe, r.config.maxBytes)
	req.TakeBody = func(*Response, io.Reader) (bool, error) { return true, nil }
	return req
}

// requestFor returns the request for the URL of a task. stored is the stale copy, or nil.
func (r *requester) requestFor(goal route.Goal, depth int, stored *storedCopy) *Request {
	req := r.newRequest(goal.URL, PurposePage, r.config.maxBytes)
	switch {
	case goal.Action == route.ReadSitemap:
		req.Purpose = PurposeSitemap
		req.MaxBytes = sitemap.MaxBytes
	case goal.Action == route.Send:
		req.Method = goal.Send.Method
		req.Body = []byte(goal.Send.Body)
	case route.IsOnlyAsset(depth):
		req.Purpose = PurposeAsset
	}
	goal.AddBrowserHeaders(req.Header)
	if stored != nil {
		cache.AddValidators(req.Header, stored.response.Header)
	}
	return req
}

// send makes a request. The response is valid if the answer has no error.
func (r *requester) send(ctx context.Context, req *Request, body *bodyTaker) (Response, polite.Answer) {
	start := time.Now()
	resp, err := r.fetchInTime(ctx, req, body)
	answer := polite.Answer{Status: resp.Status, Header: resp.Header, Body: resp.Body, Took: time.Since(start), Err: err}
	if err != nil {
		answer.Err = r.withRemedy(req, err)
		answer.Transient = errors.Is(err, ErrTransient) || httpget.IsTimeout(err)
		answer.Network = httpget.IsNetwork(err)
		answer.TooLarge = errors.Is(err, ErrTooLarge)
		answer.Progressed = errors.Is(err, hook.ErrProgress)
	}
	r.config.logger.LogAttrs(ctx, slog.LevelDebug, "request", slog.String("url", req.URL),
		slog.Int("status", resp.Status), slog.Duration("took", answer.Took), slog.Any("error", err))
	return resp, answer
}

// withRemedy names the option that would have let a request reach a private address.
func (r *requester) withRemedy(req *Request, err error) error {
	web, isHTTP := r.fetcher.(*HTTPFetcher)
	fetcherRefusesAll := isHTTP && web.PublicOnly
	if errors.Is(err, ErrPrivateAddress) && req.PublicOnly && !fetcherRefusesAll {
		return fmt.Errorf("%w; WithPrivateHosts(%q) allows it", err, weburl.Host(req.URL))
	}
	return err
}

// fetchInTime calls the Fetcher under the timeout, and checks that it has kept its contract.
func (r *requester) fetchInTime(ctx context.Context, req *Request, body *bodyTaker) (Response, error) {
	timed, cancel := body.watch(ctx, req, r.config.timeout)
	defer cancel()
	got, err := r.fetcher.Fetch(timed, req)
	if err == nil {
		err = body.brokeOff()
	}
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
	case !confirmsMethod(req, got):
		return Response{}, errors.New("the fetcher did not confirm the method in Response.Method, so it may have sent a GET")
	}
	resp := withDefaults(got)
	if resp.FetchedAt.IsZero() {
		resp.FetchedAt = time.Now()
	}
	if !status.IsPage(resp.Status) || req.Purpose == PurposeProbe {
		return resp, nil
	}

	// The size limit is not for a body that a filter or a stream takes.
	if taken := body.offer(ctx, &Page{Response: resp}); taken {
		return resp, nil
	}
	if err := httpget.CheckSize(int64(len(resp.Body)), req.MaxBytes); err != nil {
		return Response{}, err
	}
	return resp, nil
}

// confirmsMethod reports whether the Fetcher says that it sent the method of req. One
// that does not know of methods sends a GET.
func confirmsMethod(req *Request, resp *Response) bool {
	return req.Method == "" || resp.Method == req.Method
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
