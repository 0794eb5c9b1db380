package chrome

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	cdpnetwork "github.com/chromedp/cdproto/network"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// A pageRequest is a request that a page makes while it is rendered.
type pageRequest struct {
	method   string
	url      string // It is in canonical form.
	header   http.Header
	body     []byte
	resource cdpnetwork.ResourceType

	toOwnSite   bool // It is for the page's registered domain.
	toOwnOrigin bool // It is for the very server that gave the page.
}

func newPageRequest(doc document, e *fetch.EventRequestPaused) (*pageRequest, error) {
	url, _, err := weburl.ParseSeed(e.Request.URL)
	if err != nil {
		return nil, err
	}
	r := &pageRequest{
		method:      e.Request.Method,
		url:         url,
		header:      http.Header{},
		resource:    e.ResourceType,
		toOwnSite:   doc.isOwnSite(url),
		toOwnOrigin: weburl.Origin(url) == weburl.Origin(doc.req.URL),
	}
	for name, value := range e.Request.Headers {
		r.header.Set(name, fmt.Sprint(value))
	}
	for _, part := range e.Request.PostDataEntries {
		r.body = append(r.body, part.Bytes...)
	}
	return r, nil
}

// canChangeDocument reports whether the response could add words or links.
func (r *pageRequest) canChangeDocument() bool {
	switch r.resource {
	case cdpnetwork.ResourceTypeScript, cdpnetwork.ResourceTypeStylesheet,
		cdpnetwork.ResourceTypeXHR, cdpnetwork.ResourceTypeFetch:
		return true
	case cdpnetwork.ResourceTypeOther:
		// A worker's script has this type. So has the page's icon, which asks for an image.
		return !strings.HasPrefix(r.header.Get("Accept"), "image/")
	}
	return false
}

// isPrefetch reports whether the request is for the sake of a page that may come next.
func (r *pageRequest) isPrefetch() bool {
	return strings.HasPrefix(r.header.Get("Sec-Purpose"), "prefetch")
}

// isForContent reports whether the page may be wrong without the response.
func (r *pageRequest) isForContent() bool { return r.resource != cdpnetwork.ResourceTypeStylesheet }

func (r *pageRequest) isCacheable() bool {
	return r.resource == cdpnetwork.ResourceTypeScript || r.resource == cdpnetwork.ResourceTypeStylesheet
}

// preflightFor returns the method that the browser asks another origin's leave
// to use, or "" if r is not such a question.
func (r *pageRequest) preflightFor() string {
	if r.method != http.MethodOptions {
		return ""
	}
	return r.header.Get("Access-Control-Request-Method")
}

// A failure is a request that left its page without the answer that a visitor gets.
type failure struct {
	request *pageRequest
	cause   error
	mayPass bool // A retry may mend it.
}

// failureOf returns what went wrong with r, or nil. A status such as 404 is no
// failure, since every visitor of the page gets it.
func failureOf(r *pageRequest, resp *crawler.Response, err error) *failure {
	if err != nil {
		mayPass := errors.Is(err, crawler.ErrTransient) || httpget.IsTimeout(err)
		// Even a bad certificate may pass on a server that has just given the page.
		if r.toOwnOrigin && httpget.IsNetwork(err) {
			mayPass = true
		}
		return &failure{request: r, cause: err, mayPass: mayPass}
	}
	answer := polite.Answer{Status: resp.Status, Header: resp.Header}
	if answer.WorthAnotherRun() {
		return &failure{request: r, cause: status.Error(resp.Status), mayPass: true}
	}
	return nil
}

// costsThePage reports whether the page is to be retried. Other sites do not count,
// or each broken advertisement would cost a page. Nor does a POST, which may have had an effect.
func (f *failure) costsThePage() bool {
	return f.mayPass && f.request.toOwnSite && f.request.method == http.MethodGet
}

func (f *failure) Error() string {
	return fmt.Sprintf("the page's request for %s failed: %v", f.request.url, f.cause)
}

func (f *failure) Unwrap() error { return f.cause }
