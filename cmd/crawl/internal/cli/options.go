package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

// An optionList gathers options. It keeps the first error, with the name of its flag.
type optionList struct {
	options []crawler.Option
	err     error
}

func (l *optionList) fail(flag string, err error) {
	l.err = cmp.Or(l.err, fmt.Errorf("--%s: %w", flag, err))
}

// add reports a bad option under the name of its flag.
func (l *optionList) add(flag string, option crawler.Option) {
	_, err := hook.Inspect(option)
	if bad, ok := errors.AsType[*hook.OptionError](err); ok {
		l.fail(flag, bad.Err)
	}
	l.options = append(l.options, option)
}

func (l *optionList) compile(flag string, patterns []string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		if re, err := regexp.Compile(pattern); err != nil {
			l.fail(flag, err)
		} else {
			compiled = append(compiled, re)
		}
	}
	return compiled
}

// options returns the options that open no file. They are checked before anything is
// created or reset, so that a mistyped command loses nothing.
func (s *settings) options(t *targets) ([]crawler.Option, *reach, error) {
	l := &optionList{}
	s.addLimits(l, t)
	reach := s.newReach(l, t)
	s.addRequests(l)
	s.addRecrawl(l)
	s.addKeep(l)
	s.addRecords(l)
	l.add("render", crawler.WithStoreTag(s.render.mode.storeTag()))
	if s.baseURL != "" && s.delay > 0 && weburl.PathAndQuery(t.local[0].Base) == "/" {
		l.add("base-url", crawler.WithHostLimits(func(host string) (limits crawler.HostLimits) {
			if t.local.shareHost("https://" + host + "/") {
				limits.Delay = -1 // A folder needs no pause.
			}
			return limits
		}))
	}
	for _, re := range l.compile("match", s.matches) {
		l.add("match", crawler.WithPattern(re))
	}
	for _, spec := range s.selects {
		l.add("select", crawler.WithSelector(spec))
	}
	if s.given("max-age") {
		l.add("max-age", crawler.WithMaxAge(s.maxAge))
	} else if s.baseURL != "" && s.out != "" { // A saved file is always checked against the real one.
		l.add("base-url", crawler.WithMaxAge(0))
	}
	return l.options, reach, l.err
}

func (s *settings) addLimits(l *optionList, t *targets) {
	if !s.given("depth") {
		s.depth = -1
		if t.hasURL && !s.check {
			s.depth = 1
		}
	}
	if s.depth < -1 {
		l.fail("depth", fmt.Errorf("%d is neither a depth nor -1 for no limit", s.depth))
	} else if s.depth >= 0 {
		l.add("depth", crawler.WithMaxDepth(s.depth))
	}
	if s.maxPages != 0 && s.maxPages != -1 { // As with --depth, -1 is no limit.
		l.add("max-pages", crawler.WithMaxPages(s.maxPages))
	}
	l.add("sitemaps", crawler.WithSitemaps(s.sitemaps))
	l.add("assets", crawler.WithAssets(s.assets || s.mirror != ""))
	if s.given("max-variants") && s.maxVariants != -1 {
		l.add("max-variants", crawler.WithMaxVariants(s.maxVariants))
	}
	l.add("ignore-traps", crawler.WithTrapGuard(!s.ignoreTraps))
}

func (s *settings) addRequests(l *optionList) {
	var strategy crawler.Strategy
	if err := strategy.UnmarshalText([]byte(s.strategy)); err != nil {
		l.fail("strategy", err)
	} else if s.state != "" && strategy != crawler.Channel {
		l.fail("state", fmt.Errorf("it needs the channel strategy: %v keeps its state in memory", strategy))
	}
	l.add("strategy", crawler.WithStrategy(strategy))
	l.add("concurrency", crawler.WithConcurrency(s.concurrency))
	n, err := strconv.Atoi(s.perHost)
	switch {
	case strings.EqualFold(s.perHost, "auto"):
		l.add("per-host", crawler.WithAdaptiveHostConcurrency(true))
	case err != nil:
		l.fail("per-host", fmt.Errorf("%q is neither a number nor auto", s.perHost))
	default:
		l.add("per-host", crawler.WithHostConcurrency(n))
	}
	l.add("delay", crawler.WithDelay(s.delay))
	if s.given("rate") {
		l.add("rate", crawler.WithRate(s.rate))
	}
	l.add("timeout", crawler.WithTimeout(s.timeout))
	l.add("retries", crawler.WithRetries(s.retries))
	if s.given("max-outage") { // The default depends on --retries.
		l.add("max-outage", crawler.WithMaxOutage(s.maxOutage))
	}
	l.add("allow-private", crawler.WithPrivateHosts(s.allowPrivate...))
	l.add("max-bytes", crawler.WithMaxBytes(int64(s.maxBytes)))
	l.add("ignore-robots", crawler.WithRobots(!s.ignoreRobots))
	if s.given("user-agent") {
		l.add("user-agent", crawler.WithUserAgent(s.userAgent))
	}
	for _, header := range s.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok { // The message does not quote the header, because it may be a secret.
			l.fail("header", errors.New("want 'Name: value', with a colon"))
		}
		l.add("header", crawler.WithHeader(strings.TrimSpace(name), strings.TrimSpace(value)))
	}
}
