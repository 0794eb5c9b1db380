package cli

import (
	"context"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/chrome"
)

func (r *resources) openFetcher(ctx context.Context, s *settings, t *targets) error {
	web := &crawler.HTTPFetcher{PublicOnly: s.publicOnly}
	r.fetcher = web
	if s.render {
		browser, err := chrome.New(ctx, chrome.Options{Browser: s.browser, WaitFor: s.renderWait, HTTP: web})
		if err != nil {
			return forFlag("render", err)
		}
		r.fetcher = browser
		r.onClose("render", browser.Close)
	}
	r.fetcher = t.local.beside(r.fetcher)
	return nil
}
