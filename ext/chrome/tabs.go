package chrome

import (
	"context"

	"github.com/crawler/crawler"
)

func (f *Fetcher) renderAlways(ctx context.Context, doc document) (*crawler.Response, error) {
	result, err := f.renderInTab(ctx, doc)
	return result.resp, err
}

// renderInTab waits for a free tab, and renders doc in it. It returns as soon as
// there is an outcome, and does not wait for the tab to close, which is slow.
func (f *Fetcher) renderInTab(ctx context.Context, doc document) (rendering, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(f.life, cancel)
	defer stopWatching()
	select {
	case f.tabs <- struct{}{}:
	case <-ctx.Done():
		return rendering{}, ctx.Err()
	}

	type outcome struct {
		result rendering
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() { <-f.tabs }() // Close waits for this goroutine by waiting for its token.
		t, err := f.openTab()
		if err != nil {
			done <- outcome{err: err}
			return
		}
		defer t.close()
		result, err := f.render(ctx, t, doc)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		if o.err == nil {
			f.rendered.Add(1)
		}
		return o.result, o.err
	case <-ctx.Done():
		return rendering{}, ctx.Err()
	}
}

func (f *Fetcher) openTab() (*tab, error) {
	b, err := f.liveBrowser()
	if err != nil {
		return nil, err
	}
	return b.openTab()
}

// liveBrowser returns the browser. If that has died, it starts a new one.
func (f *Fetcher) liveBrowser() (*browser, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return nil, errClosed
	}
	if f.browser.ctx.Err() == nil {
		return f.browser, nil
	}
	f.browser.stop()
	b, err := launch(f.life, f.opts.Browser)
	if err != nil {
		return nil, err
	}
	f.browser = b
	return b, nil
}
