package chrome

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

const (
	maxRequests = 1000 // A page may make this many requests. Later ones are never answered.
	maxParallel = 6    // A page may have this many in flight, as a browser allows for one host.
)

var (
	errCrashed = errors.New("the tab crashed")
	errRefused = errors.New("the request is not allowed")
)

// A departure ends a rendering because the page navigated to this URL.
type departure string

func (d departure) Error() string { return "the page left for " + string(d) }

// onEvent runs on chromedp's reader, so it must not wait for the browser.
func (s *session) onEvent(event any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	switch e := event.(type) {
	case *inspector.EventTargetCrashed:
		s.end(errCrashed)
	case *page.EventJavascriptDialogOpening:
		s.start(func() error { // The page stands still until its dialog is dismissed.
			_, err := cdp.Call(s.ctx, s.target, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
			return err
		})
	case *fetch.EventRequestPaused:
		inMainFrame := string(e.FrameID) == string(s.target.TargetID)
		if inMainFrame && e.ResourceType == cdpnetwork.ResourceTypeDocument {
			s.onNavigation(e)
		} else {
			s.onRequest(e)
		}
	}
}

// onNavigation lets the tab load our document, and no other. The caller holds s.mu.
func (s *session) onNavigation(e *fetch.EventRequestPaused) {
	switch {
	case !s.arrived:
		s.arrived = true
		s.start(func() error { return s.fulfil(e, s.doc.forBrowser()) })
	case e.Request.Method == http.MethodGet:
		s.end(departure(e.Request.URL))
	default: // A form was posted. On a 204, the browser stays on the page.
		s.start(func() error {
			s.warn(hook.PostUnsent)
			return s.fulfil(e, &crawler.Response{Status: http.StatusNoContent})
		})
	}
}

// onRequest starts to answer one of the page's own requests. The caller holds s.mu.
func (s *session) onRequest(e *fetch.EventRequestPaused) {
	s.requests++
	if s.requests > maxRequests {
		return
	}
	r, err := newPageRequest(s.doc, e)
	isUseful := err == nil && r.canChangeDocument() && !r.isPrefetch()
	if !isUseful {
		s.start(func() error { return s.refuse(e) })
		return
	}
	s.traffic.begin(r)
	s.start(func() error {
		defer s.traffic.end(r)
		resp, err := s.answer(r)
		if err == nil {
			err = s.fulfil(e, resp)
		}
		if err != nil {
			return s.refuse(e)
		}
		return nil
	})
}

// start runs work in a goroutine that stop waits for. The caller holds s.mu.
func (s *session) start(work func() error) {
	s.workers.Go(func() {
		_ = work() // The page may abort a request at any time, and load notices a dead tab.
	})
}

// answer holds the rule on what a page may send.
func (s *session) answer(r *pageRequest) (*crawler.Response, error) {
	mayPost := s.opts.AllowPost && r.toOwnSite
	switch {
	case r.method == http.MethodGet:
		return s.send(r)
	case r.method == http.MethodPost && mayPost:
		return s.send(r)
	case r.method == http.MethodPost && r.toOwnSite:
		s.warn(hook.PostRefused)
	case r.method == http.MethodPost:
		s.warn(hook.PostUnsent)
	case r.preflightFor() == http.MethodPost && mayPost:
		return s.send(r) // A POST has effects, so the server itself must agree to it.
	case r.preflightFor() != "":
		return allowPreflight(r), nil
	}
	return nil, errRefused
}

// allowPreflight answers in the server's place. The request that follows is either
// refused, or a GET, whose response the browser still checks that the page may read.
func allowPreflight(r *pageRequest) *crawler.Response {
	return &crawler.Response{Status: http.StatusNoContent, Header: http.Header{
		"Access-Control-Allow-Origin":      r.header.Values("Origin"),
		"Access-Control-Allow-Headers":     r.header.Values("Access-Control-Request-Headers"),
		"Access-Control-Allow-Credentials": {"true"},
	}}
}

func (s *session) send(r *pageRequest) (*crawler.Response, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
	resp, err := s.network.send(s.ctx, s.doc.req, r)
	if s.ctx.Err() != nil { // We cut the request short, so it says nothing of the site.
		return nil, s.ctx.Err()
	}
	s.traffic.noteOutcome(r, failureOf(r, resp, err))
	return resp, err
}

// refuse gives the page a network error, as it might get in any browser.
func (s *session) refuse(e *fetch.EventRequestPaused) error {
	_, err := cdp.Call(s.ctx, s.target, fetch.FailRequest, fetch.FailRequestParams{
		RequestID:   e.RequestID,
		ErrorReason: cdpnetwork.ErrorReasonBlockedByClient,
	})
	return err
}

func (s *session) fulfil(e *fetch.EventRequestPaused, resp *crawler.Response) error {
	var header []byte // The binary form is used because values need not be UTF-8.
	for name, values := range resp.Header {
		if name == "Set-Cookie" { // The HTTPFetcher's jar keeps cookies, so the browser must not.
			continue
		}
		for _, value := range values {
			header = fmt.Appendf(header, "%s: %s\x00", name, value)
		}
	}
	_, err := cdp.Call(s.ctx, s.target, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID:             e.RequestID,
		ResponseCode:          int64(resp.Status),
		ResponsePhrase:        "-", // The browser refuses a status that it has no phrase for.
		BinaryResponseHeaders: header,
		Body:                  resp.Body,
	})
	return err
}
