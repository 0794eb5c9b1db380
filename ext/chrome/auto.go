package chrome

import (
	"context"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

// renderIfNeeded is the rule of [Options.Auto]. A page is taken as it is only if
// samples have shown that scripts add nothing to pages with its traits.
func (f *Fetcher) renderIfNeeded(ctx context.Context, doc document) (*crawler.Response, error) {
	plain, err := parse(ctx, doc.req.URL, doc.resp)
	if err != nil { // We cannot tell what the page needs.
		return f.renderAlways(ctx, doc)
	}
	traits := traitsOf(plain)
	if traits == nil {
		return doc.resp, nil
	}

	// Pages that are alike often come together, and one sample may settle them all.
	// So we wait for one that is under way, but leave time to render this page too.
	patience := time.NewTimer(timeLeft(ctx) / 3)
	defer patience.Stop()
	for {
		verdict, untried := f.sampler.judge(traits)
		switch verdict {
		case takePlain:
			return doc.resp, nil
		case mustRender:
			return f.renderAlways(ctx, doc)
		case checkAgain:
			return f.sample(ctx, doc, plain, traits)
		}
		released, isFirst := f.sampler.trials.claim(untried)
		if isFirst {
			defer f.sampler.trials.release(untried)
			return f.sample(ctx, doc, plain, traits)
		}
		select {
		case <-released:
		case <-patience.C:
			return f.sample(ctx, doc, plain, traits)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// sample renders a page, and learns from how the result differs from plain.
func (f *Fetcher) sample(ctx context.Context, doc document, plain parsedPage, traits []trait) (*crawler.Response, error) {
	result, err := f.renderInTab(ctx, doc)
	if err != nil {
		return nil, err
	}
	added, err := addsContent(ctx, plain, result.resp)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case added:
		wasTrusted := f.sampler.blame(traits)
		if wasTrusted {
			f.warnings.give(ctx, hook.AutoMissed, doc.req.URL)
		}
		return result.resp, nil
	case err != nil || result.inDoubt:
		f.sampler.doubt(traits)
		return result.resp, nil
	}
	f.sampler.clear(traits)
	// With the plain page, a crawl's result does not depend on which pages were
	// the samples, and the page keeps its ETag.
	return doc.resp, nil
}
