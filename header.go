package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/weburl"
)

// header returns the header of a request for url, before the functions of WithHeaderFunc.
func (r *requester) header(url string) http.Header {
	header := http.Header{"User-Agent": {r.config.userAgent}, "Accept": {"text/html,application/xhtml+xml,*/*;q=0.8"}}
	r.seeds.Authorize(header, url)
	if !r.getsOwnHeaders(url) {
		return header
	}
	for _, field := range r.config.headers { // The user's values replace the crawler's.
		header.Del(field.name)
	}
	for _, field := range r.config.headers {
		header.Add(field.name, field.value)
	}
	return header
}

// getsOwnHeaders reports whether the user has headers, and they may go to u. They often
// hold credentials, so they go only where the user has said, and never in the clear unless
// the user has sent them so already.
func (r *requester) getsOwnHeaders(u string) bool {
	if !r.config.hasOwnHeaders() {
		return false
	}
	if r.seeds.Trusts(u) {
		return true
	}
	isSafe := weburl.IsSecure(u) || r.seeds.HasHTTP()
	if r.config.headerScope == nil || !isSafe {
		return false
	}
	parsed, err := url.Parse(u)
	return err == nil && r.config.headerScope(parsed)
}

// warnIfHeaderIsLost warns once if the crawl has gone from a URL that gets the user's
// headers to one that does not, and the user is likely to take it for the same site.
func (r *requester) warnIfHeaderIsLost(ctx context.Context, goal route.Goal) {
	from := cmp.Or(goal.Path.Parent, goal.RedirectedFrom())
	if !r.config.hasOwnHeaders() || from == "" || goal.Path.Asset {
		return
	}
	isSameSite := goal.IsSeed() || weburl.Site(weburl.Host(from)) == weburl.Site(weburl.Host(goal.URL))
	if !isSameSite || !r.getsOwnHeaders(from) || r.getsOwnHeaders(goal.URL) {
		return
	}
	r.warnOfLostHeader.Do(func() {
		origin := weburl.Origin(goal.URL)
		hook.Warn(ctx, r.config.logger, hook.HeaderUnsent, "your headers are not sent to "+origin+", because no seed is there",
			hook.Remedy("give a seed there, or name it in WithHeaderScope"))
	})
}

// editHeader applies the functions of WithHeaderFunc.
func (r *requester) editHeader(ctx context.Context, url string, header http.Header) error {
	if len(r.config.headerFuncs) == 0 || !r.getsOwnHeaders(url) {
		return nil
	}
	for _, edit := range r.config.headerFuncs {
		if err := edit(ctx, url, header); err != nil {
			return err
		}
	}
	return nil
}

// headerForVary returns the header by which the store tells one user's page from another's.
func (r *requester) headerForVary(ctx context.Context, url string) (http.Header, error) {
	header := r.header(url)
	err := r.editHeader(ctx, url, header)
	return header, err
}

// prepare finishes the header of req. If the user's code fails and the crawl can go
// on, it returns the answer that stands for the request.
func (r *requester) prepare(ctx context.Context, req *Request) (unsent *polite.Answer, _ error) {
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
	return &polite.Answer{Err: fmt.Errorf("making the header: %w", err), Transient: mayPass, NotSent: true}, ctx.Err()
}
