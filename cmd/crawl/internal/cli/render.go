package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/chrome"
)

// renderSettings holds the values of the flags about JavaScript.
type renderSettings struct {
	mode          renderMode
	wait, browser string
	allowPost     bool
}

func (s *renderSettings) define(f *pflag.FlagSet) {
	f.Var(&s.mode, "render", "run each page's scripts in headless Chrome; with --render=auto, only where they add something")
	f.Lookup("render").NoOptDefVal = "true"
	f.StringVar(&s.wait, "render-wait", "", "with --render, wait for `CSS` to match and not for the network to go quiet")
	f.BoolVar(&s.allowPost, "render-post", false, "with --render, let pages post to their own site, as GraphQL clients must")
	f.StringVar(&s.browser, "browser", "", "with --render, the `PATH` of Chrome or Chromium (default found on PATH)")
}

// checkArguments catches "--render auto", in which auto would be taken for a host to crawl.
func (s *renderSettings) checkArguments(args []string) error {
	isStrayAuto := func(arg string) bool { return strings.EqualFold(arg, "auto") && !isPath(arg) }
	if s.mode == renderAll && slices.ContainsFunc(args, isStrayAuto) {
		return errors.New("write --render=auto, with = in place of the space")
	}
	return nil
}

// A renderMode says which pages are rendered. As a flag it is a bool that may also be "auto".
type renderMode int

const (
	renderNone renderMode = iota
	renderAuto
	renderAll
)

var errRenderMode = errors.New("not a way to render")

func (m *renderMode) Set(value string) error {
	if strings.EqualFold(value, "auto") {
		*m = renderAuto
		return nil
	}
	all, err := strconv.ParseBool(strings.ToLower(value))
	switch {
	case err != nil:
		return errRenderMode
	case all:
		*m = renderAll
	default:
		*m = renderNone
	}
	return nil
}

func (m *renderMode) String() string {
	if *m == renderAuto {
		return "auto"
	}
	return strconv.FormatBool(*m == renderAll)
}

// Type and IsBoolFlag make the help show --render with no value.
func (*renderMode) Type() string     { return "bool" }
func (*renderMode) IsBoolFlag() bool { return true }

// storeTag is saved with each page, so that a copy never stands in for one that was
// fetched in another way. Stores hold these words, so they must not change.
func (m *renderMode) storeTag() string {
	switch *m {
	case renderAuto:
		return "auto"
	case renderAll:
		return "rendered"
	}
	return "plain"
}

func (r *resources) openBrowser(ctx context.Context, s renderSettings, web *crawler.HTTPFetcher, t *targets) error {
	browser, err := chrome.New(ctx, chrome.Options{
		Browser:   s.browser,
		WaitFor:   s.wait,
		HTTP:      web,
		Auto:      s.mode == renderAuto,
		AllowPost: s.allowPost,
		Logger:    r.logger,
	})
	if err != nil {
		return err
	}
	r.browser = browser
	r.fetcher = browser
	r.onClose("render", browser.Close)

	if len(t.local) > 0 {
		r.console.say("crawl: --render does not apply to local files; serve the folder, and crawl its URL")
	}
	for _, route := range t.routes() {
		r.console.say("crawl: " + route + ": the route after # is dropped, so --render shows the page's first view")
	}
	return nil
}

// browserBytes returns the size of what rendered pages have downloaded for themselves.
func (r *resources) browserBytes() int64 {
	if r.browser == nil {
		return 0
	}
	return r.browser.Stats().Bytes
}
