package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/fsget"
)

// A check is one run of crawl --check.
type check struct {
	options linkcheck.Options
	logout  atomic.Pointer[string] // It is one of the links that were left out because they log out.
}

// newCheck reads the flags. It opens nothing.
func (s *settings) newCheck(t *targets, reach *reach) (*check, error) {
	accept, err := parseStatuses(s.accept)
	if err != nil {
		return nil, forFlag("accept", err)
	}
	c := &check{options: linkcheck.Options{External: s.external, Accept: accept, Scope: reach.ofSeed(), Normalize: reach.normalize}}
	for _, site := range t.local {
		c.options.Folders = append(c.options.Folders, linkcheck.Folder{Dir: site.shown, FS: site.FS, BaseURL: site.Base, CleanURLs: site.CleanURLs})
	}
	if reach.include == nil && reach.exclude == nil && !reach.skipLogout {
		return c, nil
	}
	c.options.Exclude = func(link string) bool {
		u, err := url.Parse(link)
		if err != nil || strings.Contains(link, "#") { // Only --exclude is for a fragment or a malformed reference.
			return matchAny(reach.exclude, link)
		}
		by := reach.filter(u)
		if by == byLogout && t.local.holding(link) != nil { // A file cannot log anyone out.
			return matchAny(reach.exclude, link)
		}
		if by == byLogout {
			c.logout.Store(&link)
		}
		return by != followed
	}
	return c, nil
}

// parseStatuses reads lists such as "403,500-599".
func parseStatuses(lists []string) (statuses []int, _ error) {
	for _, list := range lists {
		for item := range strings.SplitSeq(list, ",") {
			first, last, isRange := strings.Cut(item, "-")
			if !isRange {
				last = first
			}
			from, fromErr := strconv.Atoi(strings.TrimSpace(first))
			to, toErr := strconv.Atoi(strings.TrimSpace(last))
			if fromErr != nil || toErr != nil || from < 100 || to < from || to > 999 {
				return nil, fmt.Errorf("%q is neither a status such as 403 nor a range such as 500-599", item)
			}
			for status := from; status <= to; status++ {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses, nil
}

// run does the check and prints its report. It returns the results of the function run.
func (c *check) run(ctx context.Context, p *printer, seeds []string) (broken bool, err error) {
	s := p.settings
	var junit *os.File
	if s.junit != "" { // It is made first, so that a bad path wastes no check, and no old report is left.
		if junit, err = os.Create(s.junit); err != nil {
			return false, forFlag("junit", err)
		}
		defer func() {
			if closeErr := junit.Close(); closeErr != nil {
				err = errors.Join(err, forFlag("junit", closeErr))
			}
		}()
	}

	var report linkcheck.Report
	start := time.Now()
	err = crawl(ctx, p, func(ctx context.Context, watch func(*crawler.Crawler)) (err error) {
		c.options.Watch = watch
		report, err = linkcheck.Check(ctx, c.options, seeds...)
		if errors.Is(err, context.Canceled) {
			return context.Canceled
		}
		return err
	})
	took := time.Since(start)
	advice := s.explainReport(report)
	if junit != nil {
		if err := report.WriteJUnit(junit); err != nil {
			return false, forFlag("junit", err)
		}
	}
	if p.crawler == nil { // The check could not start.
		return false, err
	}
	isShortened, printErr := printReport(p, report, err == nil)
	switch {
	case errors.Is(printErr, syscall.EPIPE):
		err = errOutputClosed
	case errors.Is(printErr, errNobodyReads):
		err = errInterrupted
	case printErr != nil:
		return false, printErr
	}

	if isShortened && !s.quiet {
		advice = append(advice, "crawl: -v lists every place of a broken URL")
	}
	if link := c.logout.Load(); link != nil {
		advice = append(advice, "crawl: to keep your login, links that log out are skipped, such as "+*link)
	}
	if !s.quiet {
		advice = slices.Insert(advice, 0, checkSummary(report, p.outputs.browser, took, err))
	}
	for _, line := range advice {
		p.console.say(line)
	}
	broken = len(report.Broken) > 0
	err = s.explainIncomplete(err)
	if broken && errors.Is(err, linkcheck.ErrIncomplete) && !errors.Is(err, crawler.ErrNoPages) {
		p.console.say("crawl: " + err.Error())
		return true, nil // A broken link is certain, whatever else went unread.
	}
	return broken, err
}

// printReport also reports whether it left out some of the places that name a broken URL.
func printReport(p *printer, report linkcheck.Report, complete bool) (isShortened bool, _ error) {
	out := p.console.stdout
	switch {
	case p.settings.github:
		return false, report.WriteGitHub(out)
	case p.settings.json:
		return false, printJSONReport(p, report, complete)
	case p.settings.verbose:
		return false, report.WriteText(out)
	}
	var brief, whole strings.Builder
	if err := errors.Join(report.WriteBrief(&brief), report.WriteText(&whole)); err != nil {
		return false, err
	}
	_, err := io.WriteString(out, brief.String())
	return brief.String() != whole.String(), err
}

func printJSONReport(p *printer, report linkcheck.Report, complete bool) error {
	lines, err := jsonReport(report)
	if err != nil {
		return err
	}
	if complete && !p.settings.quiet {
		last, err := jsonLine(&crawler.Empty{Stats: p.crawler.Stats()}, p.outputs)
		if err != nil {
			return err
		}
		lines += last + "\n"
	}
	_, err = io.WriteString(p.console.stdout, lines)
	return err
}

// explainReport puts each cause in the command's terms. It returns a line for each
// flag that would have helped.
func (s *settings) explainReport(report linkcheck.Report) (lines []string) {
	helped := map[string]int{} // The key is a base URL, or "" for --clean-urls.
	for _, problems := range [][]linkcheck.Problem{report.Broken, report.Unchecked} {
		for i, p := range problems {
			if advice, ok := errors.AsType[*fsget.Advice](p.Err); ok {
				helped[advice.BaseURL]++
				problems[i].Err = errors.New(strings.Replace(p.Err.Error(), advice.Error(), adviceText(advice), 1))
				continue
			}
			e := &crawler.Error{URL: p.URL, Err: p.Err}
			if len(p.Referrers) > 0 {
				e.Parent = p.Referrers[0].URL
			}
			problems[i].Err = s.explain(e).Err
		}
	}
	if n := helped[""]; n > 0 {
		lines = append(lines, fmt.Sprintf("crawl: if the site's host serves about.html for /about, add --clean-urls, which finds %s", plural(n, "more URL")))
	}
	// A whole URL does all that a path does. Of two paths, the one that helps more wins.
	delete(helped, "")
	if len(helped) > 0 {
		best := slices.MaxFunc(slices.Sorted(maps.Keys(helped)), func(a, b string) int {
			return cmp.Or(strings.Count(a, "://")-strings.Count(b, "://"), helped[a]-helped[b])
		})
		lines = append(lines, baseAdvice(best))
	}
	return lines
}

// explainIncomplete adds the remedy to the reason why a check is incomplete.
func (s *settings) explainIncomplete(err error) error {
	failure, failed := errors.AsType[*crawler.Error](err)
	switch {
	case errors.Is(err, crawler.ErrMaxPages):
		return fmt.Errorf("%w: it stopped at the limit of --max-pages %d", linkcheck.ErrIncomplete, s.maxPages)
	case errors.Is(err, crawler.ErrDisallowed):
		return fmt.Errorf("%w; --ignore-robots disregards that", err)
	case errors.Is(err, crawler.ErrTooLarge):
		return fmt.Errorf("%w; raise --max-bytes, or --exclude the page", err)
	case failed && errors.Is(err, crawler.ErrNoPages):
		return fmt.Errorf("%w: %w", crawler.ErrNoPages, s.explain(failure))
	}
	return s.explainSkip(err)
}

// checkSummary is the one line that ends a check.
func checkSummary(r linkcheck.Report, browser *chrome.Fetcher, took time.Duration, err error) string {
	line := fmt.Sprintf("%s and %s checked in %v: %d broken, %d unchecked",
		plural(r.Pages, "page"), plural(r.Checked, "URL"), took.Round(time.Millisecond), len(r.Broken), len(r.Unchecked))
	if browser != nil {
		line += fmt.Sprintf("; %s rendered", plural(browser.Stats().Rendered, "page"))
	}
	if r.Outside > 0 {
		line += fmt.Sprintf("; left out: %s outside the site (--external)", plural(r.Outside, "URL"))
	}
	if errors.Is(err, errInterrupted) || errors.Is(err, errOutputClosed) {
		line += "; " + err.Error()
	}
	return line
}
