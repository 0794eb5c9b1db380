package chrome

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/crawler/crawler"
)

const (
	maxRequests = 1000 // A page may make this many requests. Later ones are never answered.
	maxParallel = 6    // A page may have this many in flight, as a browser allows for one host.
)

var errCrashed = errors.New("the tab crashed")

// A departure ends a rendering because the page navigated to this URL.
type departure string

func (d departure) Error() string { return "the page left for " + string(d) }

// An interceptor answers every request that one tab makes.
type interceptor struct {
	ctx     context.Context // It ends when the rendering does.
	end     context.CancelCauseFunc
	target  *chromedp.Target
	doc     document
	network network
	slots   chan struct{}
	workers sync.WaitGroup

	mu       sync.Mutex
	arrived  bool // The browser has asked for the document.
	requests int
	pending  int
	lastDone time.Time
}

// onEvent runs on chromedp's reader, so it must not wait for the browser.
func (in *interceptor) onEvent(event any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ctx.Err() != nil {
		return
	}
	switch e := event.(type) {
	case *inspector.EventTargetCrashed:
		in.end(errCrashed)
	case *page.EventJavascriptDialogOpening:
		in.start(func() error {
			_, err := cdp.Call(in.ctx, in.target, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
			return err
		})
	case *fetch.EventRequestPaused:
		navigates := e.ResourceType == cdpnetwork.ResourceTypeDocument && string(e.FrameID) == string(in.target.TargetID)
		switch {
		case navigates && !in.arrived:
			in.arrived = true
			in.start(func() error { return in.fulfil(e, in.doc.forBrowser()) })
		case navigates && e.Request.Method == http.MethodGet:
			in.end(departure(e.Request.URL))
		case navigates: // A form was posted. On a 204, the browser stays on the page.
			in.start(func() error { return in.fulfil(e, &crawler.Response{Status: http.StatusNoContent}) })
		case in.requests < maxRequests:
			in.requests++
			in.start(func() error { return in.serve(e) })
		}
	}
}

// start runs work, and counts the network as busy meanwhile. The caller holds in.mu.
func (in *interceptor) start(work func() error) {
	in.pending++
	in.workers.Go(func() {
		_ = work() // The page may abort a request at any time, and load notices a dead tab.
		in.mu.Lock()
		defer in.mu.Unlock()
		in.pending--
		in.lastDone = time.Now()
	})
}

// stop ends the rendering and waits for the work that it started.
func (in *interceptor) stop() {
	in.mu.Lock()
	in.end(nil)
	in.mu.Unlock()
	in.workers.Wait()
}

// quietFor returns how long the page has had no request under way.
func (in *interceptor) quietFor() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.pending > 0 {
		return 0
	}
	return time.Since(in.lastDone)
}

func (in *interceptor) serve(e *fetch.EventRequestPaused) error {
	header := http.Header{}
	for name, value := range e.Request.Headers {
		header.Set(name, fmt.Sprint(value))
	}
	if e.Request.Method == http.MethodOptions && header.Get("Access-Control-Request-Method") == http.MethodGet {
		return in.fulfil(e, allowPreflight(header))
	}
	if e.Request.Method != http.MethodGet || !canChangeDocument(e.ResourceType, header) {
		return in.refuse(e)
	}
	select {
	case in.slots <- struct{}{}:
		defer func() { <-in.slots }()
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
	resp, err := in.network.get(in.ctx, in.doc.req, e.Request.URL, header)
	if err != nil || in.fulfil(e, resp) != nil {
		return in.refuse(e) // The page sees a network error, as it would in any browser.
	}
	return nil
}

// allowPreflight answers in the server's place, since only GET can be sent. The
// browser still checks that the page may read the response to the GET.
func allowPreflight(request http.Header) *crawler.Response {
	return &crawler.Response{Status: http.StatusNoContent, Header: http.Header{
		"Access-Control-Allow-Origin":      request.Values("Origin"),
		"Access-Control-Allow-Headers":     request.Values("Access-Control-Request-Headers"),
		"Access-Control-Allow-Credentials": {"true"},
	}}
}

func canChangeDocument(kind cdpnetwork.ResourceType, request http.Header) bool {
	switch kind {
	case cdpnetwork.ResourceTypeScript, cdpnetwork.ResourceTypeStylesheet,
		cdpnetwork.ResourceTypeXHR, cdpnetwork.ResourceTypeFetch:
		return true
	case cdpnetwork.ResourceTypeOther:
		// A worker's script has this type. So has the page's icon, which asks for an image.
		return !strings.HasPrefix(request.Get("Accept"), "image/")
	}
	return false
}

func (in *interceptor) refuse(e *fetch.EventRequestPaused) error {
	_, err := cdp.Call(in.ctx, in.target, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: cdpnetwork.ErrorReasonBlockedByClient})
	return err
}

func (in *interceptor) fulfil(e *fetch.EventRequestPaused, resp *crawler.Response) error {
	var header []byte // The binary form is used because values need not be UTF-8.
	for name, values := range resp.Header {
		if name == "Set-Cookie" { // The HTTPFetcher's jar keeps cookies, so the browser must not.
			continue
		}
		for _, value := range values {
			header = fmt.Appendf(header, "%s: %s\x00", name, value)
		}
	}
	_, err := cdp.Call(in.ctx, in.target, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID:             e.RequestID,
		ResponseCode:          int64(resp.Status),
		ResponsePhrase:        "-", // the browser refuses a status that it has no phrase for
		BinaryResponseHeaders: header,
		Body:                  resp.Body,
	})
	return err
}
