package crawler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/match"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	defaultUserAgent = "crawler/1.0 (+https://github.com/crawler/crawler)"
	maxConcurrency   = 1 << 16 // Each costs a goroutine and a connection.
	defaultMaxOutage = 5 * time.Minute
	outageNotSet     = -1
)

// A config is what the options have set. Each field is named after its option.
type config struct {
	strategy Strategy
	logger   *slog.Logger
	hooks    hook.Hooks

	// The seams.
	fetcher  Fetcher // If it is nil, the crawl makes an HTTPFetcher.
	store    Store
	frontier frontier.Frontier

	// What the user wants of each page.
	handlers         []func(context.Context, *Page) error
	routes           []string // The names of the routes that have a handler among those.
	redirectHandlers []func(context.Context, *Redirected) error
	filters          []func(string, http.Header) bool
	streams          []streamRule
	patterns         []*match.Pattern
	queries          []dom.Query

	// Where the crawl goes.
	start        []Link
	seeds        <-chan Link
	scope        route.Scope
	normalize    weburl.Normalizer
	privateHosts []string
	maxDepth     int
	maxPages     int
	maxVariants  int
	trapGuard    bool
	sitemaps     bool
	assets       bool
	obeyNoFollow bool

	// What it keeps.
	maxAge        time.Duration
	storeTag      cache.Tag
	trustSitemaps bool
	prunes        bool
	pruned        []prune.Target // The Store comes last.
	maxPrune      *int           // It is nil for the default caps.

	// How it treats a host.
	concurrency     int
	hostConcurrency int
	adaptive        bool
	delay           time.Duration
	interval        time.Duration // The time between starts that WithRate asks for.
	retries         int
	maxOutage       time.Duration
	obeyRobots      bool
	hostGroup       *polite.Group
	hostLimits      func(host string) (int, time.Duration)

	// Each request.
	timeout     time.Duration
	maxBytes    int64
	userAgent   string
	headers     []headerField
	headerFuncs []func(context.Context, string, http.Header) error
	headerScope func(*url.URL) bool
}

// hasOwnHeaders reports whether the user adds anything to the header of a request.
func (c *config) hasOwnHeaders() bool { return len(c.headers)+len(c.headerFuncs) > 0 }

// Hooks lets [hook.Option] make the options that are not part of the API.
func (c *config) Hooks() *hook.Hooks { return &c.hooks }

// Given lets [hook.Inspect] tell what an option does.
func (c *config) Given() hook.Given {
	return hook.Given{
		Fetcher:   c.fetcher != nil,
		Scope:     c.scope != nil,
		Normalize: c.normalize != nil,
		Filter:    len(c.filters) > 0,
		Stream:    len(c.streams) > 0,
		Store:     c.store != nil,
		Frontier:  c.frontier != nil,
	}
}

type headerField struct{ name, value string }

type streamRule struct {
	match func(string, http.Header) bool
	read  func(context.Context, *Page, io.Reader) error
}

func newConfig(opts []Option) (config, error) {
	c := config{
		logger:          slog.New(slog.DiscardHandler),
		maxDepth:        route.NoLimit,
		maxBytes:        httpget.DefaultMaxBytes,
		maxAge:          cache.Forever,
		concurrency:     16,
		hostConcurrency: 4,
		timeout:         30 * time.Second,
		retries:         2,
		maxOutage:       outageNotSet,
		trapGuard:       true,
		obeyRobots:      true,
		obeyNoFollow:    true,
		userAgent:       defaultUserAgent,
	}
	for i, opt := range opts {
		if opt == nil {
			return c, fmt.Errorf("option %d is nil", i+1)
		}
		if err := opt(&c); err != nil {
			return c, err
		}
	}
	if c.maxOutage == outageNotSet {
		c.maxOutage = defaultMaxOutage
		if c.retries == 0 {
			c.maxOutage = 0
		}
	}
	if c.frontier != nil && c.strategy != Channel {
		return c, fmt.Errorf("WithFrontier needs the channel strategy: %v keeps its own state", c.strategy)
	}
	if err := c.settleStore(); err != nil {
		return c, err
	}
	if len(c.routes) > 0 && c.sitemaps {
		return c, errors.New("a Route cannot be used with WithSitemaps or WithTrustSitemaps, whose entries have no route: " +
			"crawl the sitemap as a page, and make links of Page.Entries")
	}
	if f, ok := c.fetcher.(*HTTPFetcher); ok {
		if _, err := f.client(); err != nil {
			return c, fmt.Errorf("WithFetcher: %w", err)
		}
	}
	return c, nil
}

// workers returns how many visits may run at once.
func (c *config) workers() int {
	if c.strategy == Serial {
		return 1
	}
	return c.concurrency
}

// settleStore checks the options that concern the Store, and fills in what they imply.
func (c *config) settleStore() error {
	store, canPrune := c.store.(Prunable)
	switch {
	case c.store == nil && c.maxAge != cache.Forever:
		return errors.New("WithMaxAge needs WithStore: it revalidates stored pages")
	case c.store == nil && c.trustSitemaps:
		return errors.New("WithTrustSitemaps needs WithStore: it spares the requests for stored pages")
	case c.store == nil && c.prunes && len(c.pruned) == 0:
		return errors.New("WithPrune needs WithStore or an argument: there is nothing to delete from")
	case c.maxPrune != nil && !c.prunes:
		return errors.New("WithMaxPrune needs WithPrune: it limits what that deletes")
	case c.store != nil && c.prunes && !canPrune:
		return fmt.Errorf("WithPrune needs a store that is a Prunable: %T has no methods URLs and Delete", c.store)
	case c.store != nil && c.prunes:
		c.pruned = append(c.pruned, store)
	}
	looksForChanges := c.prunes || c.trustSitemaps
	if looksForChanges && c.store != nil && c.maxAge == cache.Forever {
		c.maxAge = 0
	}
	c.sitemaps = c.sitemaps || c.trustSitemaps
	return nil
}

// set returns an Option that cannot fail.
func set(change func(*config)) Option {
	return func(c *config) error {
		change(c)
		return nil
	}
}

// setIf is set if the option's argument is valid. If not, it fails with the problem.
func setIf(valid bool, option, problem string, change func(*config)) Option {
	if !valid {
		return refuse(option, errors.New(problem))
	}
	return set(change)
}

func refuse(option string, err error) Option {
	return func(*config) error { return &hook.OptionError{Option: option, Err: err} }
}
