package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

// An optionList gathers options, and the first fault in the words of its flag.
type optionList struct {
	options []crawler.Option
	err     error
}

func (l *optionList) fail(flag string, err error) {
	l.err = cmp.Or(l.err, fmt.Errorf("--%s: %w", flag, err))
}

// add reports a bad option under the name of its flag.
func (l *optionList) add(flag string, option crawler.Option) {
	if bad, ok := errors.AsType[*hook.OptionError](hook.CheckOption(option)); ok {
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

// options returns those that open nothing. They are checked before anything is
// created or reset, so that a mistyped command loses nothing.
func (s *settings) options(t *targets) ([]crawler.Option, error) {
	l := &optionList{}
	s.addReach(l, t)
	s.addRequests(l)
	for _, re := range l.compile("match", s.matches) {
		l.add("match", crawler.WithPattern(re))
	}
	for _, spec := range s.selects {
		l.add("select", crawler.WithSelector(spec))
	}
	if s.given("max-age") {
		l.add("max-age", crawler.WithMaxAge(s.maxAge))
	}
	if s.verbose {
		l.add("verbose", crawler.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	}
	return l.options, l.err
}

func (s *settings) addReach(l *optionList, t *targets) {
	if !s.given("depth") {
		if s.depth = -1; t.hasURL {
			s.depth = 1
		}
	}
	if s.depth < -1 {
		l.fail("depth", fmt.Errorf("%d is neither a depth nor -1 for no limit", s.depth))
	} else if s.depth >= 0 {
		l.add("depth", crawler.WithMaxDepth(s.depth))
	}
	if s.maxPages != 0 && s.maxPages != -1 { // as for --depth, -1 is no limit
		l.add("max-pages", crawler.WithMaxPages(s.maxPages))
	}
	l.add("sitemaps", crawler.WithSitemaps(s.sitemaps))
	l.add("assets", crawler.WithAssets(s.assets || s.mirror != ""))
	s.addScope(l, t.seeds)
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
	switch n, err := strconv.Atoi(s.perHost); {
	case strings.EqualFold(s.perHost, "auto"):
		l.add("per-host", crawler.WithAdaptiveHostConcurrency(true))
	case err != nil:
		l.fail("per-host", fmt.Errorf("%q is neither a number nor auto", s.perHost))
	default:
		l.add("per-host", crawler.WithHostConcurrency(n))
	}
	l.add("delay", crawler.WithDelay(s.delay))
	l.add("timeout", crawler.WithTimeout(s.timeout))
	l.add("retries", crawler.WithRetries(s.retries))
	l.add("max-bytes", crawler.WithMaxBytes(s.maxBytes))
	l.add("ignore-robots", crawler.WithRobots(!s.ignoreRobots))
	if s.given("user-agent") {
		l.add("user-agent", crawler.WithUserAgent(s.userAgent))
	}
	for _, header := range s.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok { // not quoted: it may be a secret
			l.fail("header", errors.New("want 'Name: value', with a colon"))
		}
		l.add("header", crawler.WithHeader(strings.TrimSpace(name), strings.TrimSpace(value)))
	}
}
