package chrome

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

const defaultTimeout = time.Minute // It applies if the context has no deadline.

//go:embed snapshot.js
var snapshotJS string

// A rendering is what the browser made of a document.
type rendering struct {
	resp    *crawler.Response
	inDoubt bool // Some request got no good answer, so the page may have more to show.
}

// A session is the rendering of one document in one tab. One goroutine runs load,
// which watches the page. Meanwhile onEvent answers every request of the tab.
type session struct {
	opts     Options
	network  *network
	warnings *warnings
	doc      document

	ctx     context.Context // It ends when the rendering does.
	end     context.CancelCauseFunc
	began   time.Time
	timeout time.Duration // The time from began to the deadline of ctx.
	target  *chromedp.Target
	world   runtime.ExecutionContextID // Where our own scripts run.

	slots   chan struct{} // It holds a token for each request in flight.
	workers sync.WaitGroup
	traffic traffic
	inDoubt bool // It is as in rendering. Only the goroutine that runs load uses it.

	mu       sync.Mutex
	arrived  bool // The browser has asked for the document.
	requests int
}

func (f *Fetcher) render(ctx context.Context, t *tab, doc document) (rendering, error) {
	timeout := timeLeft(ctx)
	// chromedp needs a context that comes from the tab's, so tie one to the caller's.
	tabCtx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	stopWatching := context.AfterFunc(ctx, cancel)
	defer stopWatching()

	s := &session{
		opts:     f.opts,
		network:  f.network,
		warnings: f.warnings,
		doc:      doc,
		began:    time.Now(),
		timeout:  timeout,
		target:   chromedp.FromContext(t.ctx).Target,
		slots:    make(chan struct{}, maxParallel),
	}
	s.ctx, s.end = context.WithCancelCause(tabCtx)
	defer s.stop()
	resp, err := s.run()
	return rendering{resp: resp, inDoubt: s.inDoubt}, err
}

func timeLeft(ctx context.Context) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return defaultTimeout
	}
	return time.Until(deadline)
}

// run loads the page, and decides what the outcome means.
func (s *session) run() (*crawler.Response, error) {
	html, err := s.load()
	matched := err == nil && s.opts.WaitFor != ""
	failures := s.traffic.failuresSoFar()
	for _, failed := range failures {
		if failed.costsThePage() && !matched {
			return nil, failed // This comes first, as it may be why the page left or never matched.
		}
		if failed.mayPass {
			s.inDoubt = true
		}
	}

	cause := context.Cause(s.ctx) // It is nil unless something ended the session early.
	to, departed := errors.AsType[departure](cause)
	switch {
	case err == nil:
		if len(failures) > 0 && !matched {
			s.warn(hook.RequestFailed, slog.Any("cause", failures[0]))
		}
		return s.doc.withHTML(html)
	case departed:
		return s.doc.redirectTo(string(to)), nil
	case errors.Is(cmp.Or(cause, err), context.Canceled):
		// If it was the caller that cancelled, Fetch returns its error and not this one.
		return nil, errors.New("the browser has gone")
	}
	return nil, cmp.Or(cause, err)
}

// load shows the document, waits until it is whole, and returns its HTML.
func (s *session) load() (string, error) {
	if err := s.navigate(); err != nil {
		return "", err
	}
	if err := s.waitUntilReady(); err != nil {
		return "", err
	}
	if err := s.scrollToEnd(); err != nil {
		return "", err
	}
	if s.madeTooManyRequests() {
		s.warnOfDoubt(hook.TooManyRequests)
	}
	if s.opts.WaitFor == "" && s.traffic.awaitsOwnSite() {
		s.warnOfDoubt(hook.StillLoading)
	}
	return evaluate[string](s, fmt.Sprintf("(%s)(%s, %d)", snapshotJS, quote(s.doc.req.URL), s.doc.maxBytes()))
}

// navigate starts to load the page, and sets s.world. That sees the same document
// as the page's scripts, but they cannot change its variables or functions.
func (s *session) navigate() error {
	if err := chromedp.Listen(s.ctx, s.onEvent); err != nil {
		return err
	}
	if _, err := cdp.Call(s.ctx, s.target, fetch.Enable, fetch.EnableParams{}); err != nil {
		return err
	}
	navigation, err := cdp.Call(s.ctx, s.target, page.Navigate, page.NavigateParams{URL: s.doc.req.URL})
	if err != nil {
		return err
	}
	if navigation.ErrorText != "" {
		return fmt.Errorf("the browser would not show the page: %s", navigation.ErrorText)
	}
	world, err := cdp.Call(s.ctx, s.target, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: navigation.FrameID})
	if err != nil {
		return err
	}
	s.world = world.ExecutionContextID
	return nil
}

// stop ends the session and waits for the work that it started.
func (s *session) stop() {
	s.mu.Lock() // With the lock, onEvent cannot start a worker after the wait has begun.
	s.end(nil)
	s.mu.Unlock()
	s.workers.Wait()
}

func (s *session) madeTooManyRequests() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests > maxRequests
}

func (s *session) warn(kind hook.Warning, attrs ...slog.Attr) {
	s.warnings.give(s.ctx, kind, s.doc.req.URL, attrs...)
}

// warnOfDoubt also keeps Auto from taking the page as proof that scripts add nothing.
func (s *session) warnOfDoubt(kind hook.Warning) {
	s.inDoubt = true
	s.warn(kind)
}

func evaluate[T bool | ~string](s *session, script string) (T, error) {
	var value T
	result, err := cdp.Call(s.ctx, s.target, runtime.Evaluate, runtime.EvaluateParams{
		Expression:    script,
		ContextID:     s.world,
		ReturnByValue: new(true),
	})
	if err != nil {
		return value, err
	}
	if result.ExceptionDetails != nil {
		return value, fmt.Errorf("reading the document: %s", result.ExceptionDetails.Text)
	}
	err = jsonv2.Unmarshal(result.Result.Value, &value, chromedp.DefaultUnmarshalOptions)
	return value, err
}
