package chrome

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/text"
)

const (
	quietPeriod  = 500 * time.Millisecond
	maxQuietWait = 10 * time.Second // Some pages never stop making requests.
	pollInterval = 50 * time.Millisecond
	noDeadline   = time.Minute // This is the time limit if the context has no deadline.
)

//go:embed snapshot.js
var snapshotJS string

func (t *tab) render(ctx context.Context, doc document, n network, waitFor string) (*crawler.Response, error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(noDeadline)
	}
	tabCtx, cancel := context.WithDeadline(t.ctx, deadline)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	in := &interceptor{target: chromedp.FromContext(t.ctx).Target, doc: doc, network: n, slots: make(chan struct{}, maxParallel)}
	in.ctx, in.end = context.WithCancelCause(tabCtx)
	defer in.stop()
	html, err := in.load(waitFor, time.Until(deadline))
	if err == nil {
		return doc.rendered(html)
	}

	cause := context.Cause(in.ctx)
	if to, ok := errors.AsType[departure](cause); ok {
		return &crawler.Response{Status: http.StatusFound, Header: http.Header{"Location": {string(to)}}, FetchedAt: doc.resp.FetchedAt}, nil
	}
	if err = cmp.Or(cause, err); errors.Is(err, context.Canceled) {
		err = errors.New("the browser has gone") // If the caller cancelled, Fetch returns its error and not this one.
	}
	return nil, err
}

// load shows the document, waits until it is ready, and returns its HTML.
func (in *interceptor) load(waitFor string, timeLeft time.Duration) (string, error) {
	start := time.Now()
	world, err := in.navigate()
	if err != nil {
		return "", err
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	isReady := `document.readyState != "loading" && !!document.querySelector(` + quote(cmp.Or(waitFor, ":root")) + `)`
	for busyAt := start; ; {
		asked := time.Now()
		ready, err := evaluate[bool](in, world, isReady)
		// A page can answer only while its scripts are not running. So a slow
		// answer means that it is busy, and may be about to make a request.
		if !ready || time.Since(asked) > pollInterval {
			busyAt = time.Now()
		}
		quiet := min(in.quietFor(), time.Since(busyAt)) >= quietPeriod
		switch waited := time.Since(start); {
		case err != nil:
			return "", err
		case ready && (waitFor != "" || quiet || waited > min(maxQuietWait, timeLeft/2)):
			return evaluate[string](in, world, fmt.Sprintf("(%s)(%s, %d)", snapshotJS, quote(in.doc.req.URL), in.doc.maxBytes()))
		case waitFor != "" && waited > timeLeft*9/10: // Fail before the deadline, so that the error can name the selector.
			return "", fmt.Errorf("nothing matched %q within %v", waitFor, waited.Round(100*time.Millisecond))
		}
		select {
		case <-ticker.C:
		case <-in.ctx.Done():
			return "", in.ctx.Err()
		}
	}
}

// navigate loads the page, and returns a context in which to run scripts. That
// context sees the same document as the page's scripts, but they cannot change
// its variables or functions.
func (in *interceptor) navigate() (runtime.ExecutionContextID, error) {
	if err := chromedp.Listen(in.ctx, in.onEvent); err != nil {
		return 0, err
	}
	if _, err := cdp.Call(in.ctx, in.target, fetch.Enable, fetch.EnableParams{}); err != nil {
		return 0, err
	}
	navigation, err := cdp.Call(in.ctx, in.target, page.Navigate, page.NavigateParams{URL: in.doc.req.URL})
	if err != nil {
		return 0, err
	}
	if navigation.ErrorText != "" {
		return 0, fmt.Errorf("the browser would not show the page: %s", navigation.ErrorText)
	}
	world, err := cdp.Call(in.ctx, in.target, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: navigation.FrameID})
	return world.ExecutionContextID, err
}

func evaluate[T bool | string](in *interceptor, world runtime.ExecutionContextID, script string) (value T, err error) {
	result, err := cdp.Call(in.ctx, in.target, runtime.Evaluate, runtime.EvaluateParams{Expression: script, ContextID: world, ReturnByValue: new(true)})
	if err != nil {
		return value, err
	}
	if result.ExceptionDetails != nil {
		return value, fmt.Errorf("reading the document: %s", result.ExceptionDetails.Text)
	}
	err = jsonv2.Unmarshal(result.Result.Value, &value, chromedp.DefaultUnmarshalOptions)
	return value, err
}

func (d document) maxBytes() int64 {
	if d.req.MaxBytes <= 0 {
		return httpget.DefaultMaxBytes
	}
	return d.req.MaxBytes
}

// forBrowser returns the response in a form that a browser shows, and does not save.
func (d document) forBrowser() *crawler.Response {
	header := d.resp.Header.Clone()
	header.Del("Content-Disposition")
	header.Set("Content-Type", cmp.Or(text.ContentType(header), "text/html"))
	return &crawler.Response{Status: http.StatusOK, Header: header, Body: d.resp.Body}
}

// rendered returns the response with html for its body.
func (d document) rendered(html string) (*crawler.Response, error) {
	if err := httpget.CheckSize(int64(len(html)), d.maxBytes()); err != nil {
		return nil, err
	}
	resp := *d.resp
	resp.Body, resp.Header = []byte(html), resp.Header.Clone()
	resp.Header.Set("Content-Type", "text/html; charset=utf-8")
	if text.KindOf(text.ContentType(d.resp.Header), d.resp.Body) == text.XHTML {
		resp.Header.Set("Content-Type", "application/xhtml+xml; charset=utf-8")
	}
	// These headers describe the document as it was sent, before scripts changed it.
	for _, name := range []string{"Content-Length", "Etag", "Last-Modified"} {
		resp.Header.Del(name)
	}
	return &resp, nil
}
