package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/prune"
)

// recrawlSettings holds the values of the flags that bring saved pages up to date.
type recrawlSettings struct{ trustSitemaps, prune bool }

func (s *recrawlSettings) define(f *pflag.FlagSet) {
	f.BoolVar(&s.trustSitemaps, "trust-sitemaps", false, "with --out, let the sitemaps' dates say which saved pages to ask for again")
	f.BoolVar(&s.prune, "prune", false, "delete what is saved of pages that are gone, or that nothing leads to")
}

func (s *settings) addRecrawl(l *optionList) {
	if s.recrawl.trustSitemaps && s.out == "" {
		l.fail("trust-sitemaps", errors.New("it needs --out, where the saved pages are"))
	}
	if s.recrawl.prune && s.out == "" && s.mirror == "" && s.markdown == "" {
		l.fail("prune", errors.New("it needs --out, --mirror or --markdown"))
	}
	l.add("trust-sitemaps", crawler.WithTrustSitemaps(s.recrawl.trustSitemaps))
}

// pruneOptions returns the options for --prune, once the outputs are open.
func (r *resources) pruneOptions(s *settings) []crawler.Option {
	if !s.recrawl.prune {
		return nil
	}
	var others []crawler.Prunable
	for _, o := range r.outputs {
		if prunable, ok := o.(crawler.Prunable); ok && o != output(r.store) {
			others = append(others, prunable)
		}
	}
	return []crawler.Option{crawler.WithPrune(others...)}
}

// takeNotPruned splits the result of a crawl. Pages that had to be kept are a warning,
// and the rest of the error decides the exit status as it would without --prune.
func (s *settings) takeNotPruned(err error) (warning string, rest error) {
	if !errors.Is(err, crawler.ErrNotPruned) {
		return "", err
	}
	if cause := prune.StopCause(err); cause != nil { // The summary or the last line gives the cause.
		return "crawl: not pruned: the crawl was cut short", cause
	}
	warning = "crawl: " + err.Error()
	switch {
	case errors.Is(err, prune.ErrResumed):
		warning += "; --restart begins it afresh"
	case errors.Is(err, prune.ErrDepth):
		warning += "; --depth -1 is no limit"
	case errors.Is(err, prune.ErrUnsure) && s.out == "":
		warning += "; with --out, later runs know the links of such pages"
	}
	return warning, nil
}
