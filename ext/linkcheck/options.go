package linkcheck

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

// validate returns an error if one of the user's options would spoil the check.
func (o Options) validate() error {
	for _, status := range o.Accept {
		if status < 100 || status > 999 {
			return fmt.Errorf("cannot accept %d, which is not an HTTP status", status)
		}
	}
	for _, option := range o.Crawl {
		if option == nil { // crawler.New names it.
			continue
		}
		given, err := hook.Inspect(option)
		switch {
		case err != nil:
			return err
		case given.Fetcher:
			return refuse("WithFetcher", "set Options.Fetcher")
		case given.Scope:
			return refuse("WithScope", "set Options.Scope or Options.Exclude")
		case given.Normalize:
			return refuse("WithNormalize", "set Options.Normalize")
		case given.Filter:
			return refuse("WithResponseFilter", "set Options.Exclude")
		case given.Stream:
			return refuse("WithStream", "a check must read each page itself")
		case given.Store:
			return refuse("WithStore", "a check must see every page afresh")
		case given.Frontier:
			return refuse("WithFrontier", "a check must see every page afresh")
		}
	}
	return nil
}

func refuse(option, remedy string) error {
	return fmt.Errorf("Options.Crawl cannot hold %s: %s", option, remedy)
}

// crawlOptions returns the user's options, and those through which the survey follows the crawl.
func (s *survey) crawlOptions() []crawler.Option {
	options := append(slices.Clone(s.opts.Crawl),
		crawler.WithFetcher(crawler.FetcherFunc(s.fetch)),
		crawler.WithScope(func(_, to *url.URL) bool { return s.mayAsk(to.String()) }),
		crawler.WithAssets(false), // The handler lists the assets.
		crawler.WithResponseFilter(s.wantsBody),
		crawler.WithHandler(s.handlePage),
		crawler.WithRedirectHandler(s.handleRedirect),
		hook.Option[crawler.Option](func(h *hook.Hooks) { h.ExemptFromRobots = s.staysOffTheWeb }),
	)
	if s.opts.Normalize != nil {
		options = append(options, crawler.WithNormalize(s.opts.Normalize))
	}
	return options
}
