package prune

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// A Target is a place where pages are saved.
type Target interface {
	URLs(ctx context.Context) iter.Seq2[string, error]
	Delete(ctx context.Context, url string) error
}

// NoLimit is the Max of a Job that may delete any number of URLs.
const NoLimit = -1

// The default caps. A site under maintenance looks like one that has lost most of its pages.
const (
	fewURLs          = 10 // So many may always go, if they are gone.
	answeringPercent = 2  // The share of the saved URLs that may go though they still answer.
)

// A Job says what to prune, and how to reach the site and the user.
type Job struct {
	Targets    []Target // Each URL is deleted from them in this order.
	Unfollowed int      // The count of URLs that the depth limit kept out.
	Max        *int     // The most URLs that may go. If it is nil, the default caps hold.

	Ask      func(urls []string) (map[string]Reply, error) // It requests each URL.
	Progress func(hook.Pruning)
	Removed  func(url string) error // It is called after each URL is deleted.
}

// A Reply is the status of a URL, or else the reason why that is not known.
type Reply struct {
	Status int
	Err    error
}

func (r Reply) saysGone() bool { return r.Err == nil && status.IsGone(r.Status) }

// Prune deletes each URL that has left the site. The crawl must be over. If Prune has to
// keep pages that may have left, the error is an [ErrNotPruned].
func (s *Survey) Prune(ctx context.Context, job Job) error {
	switch {
	case s.cutShort != "":
		return fmt.Errorf("%w: %s", ErrNotPruned, s.cutShort)
	case !s.sawAll():
		return fmt.Errorf("%w: %w", ErrNotPruned, ErrResumed)
	case job.Unfollowed > 0:
		return fmt.Errorf("%w: %w", ErrNotPruned, ErrDepth)
	}

	job.Progress(hook.Pruning{Stage: hook.Listing})
	found, err := s.findCandidates(ctx, job.Targets)
	if err != nil {
		return err
	}
	spared := &Spared{}
	spared.keep(found.doubted, "nothing seems to lead to %d of the saved URLs, but %w: %s", len(found.doubted), ErrUnsure, s.doubt)

	gone, answering, err := s.askAbout(found, job, spared)
	if err != nil {
		return err
	}
	going := withinCaps(gone, answering, found.inScope, job.Max, spared)
	for i, url := range going {
		job.Progress(hook.Pruning{Stage: hook.Deleting, Done: i, Total: len(going)})
		if err := remove(ctx, url, job); err != nil {
			return err
		}
	}
	if len(spared.urls) > 0 {
		return spared
	}
	return nil
}

// askAbout returns the candidates that are gone, and those that still answer and may go
// all the same. It adds the others to spared.
//
// A URL is gone if it says so twice, and a page that worked still does in between. A site
// that says 404 to everything for a while cannot pass that test.
func (s *Survey) askAbout(found candidates, job Job, spared *Spared) (gone, answering []string, _ error) {
	// Round one. The crawl has asked the linked URLs already.
	first, err := job.Ask(found.unlinked)
	if err != nil {
		return nil, nil, err
	}
	saidGone := slices.Clone(found.saidGone)
	var unsure []string
	var whyUnsure string
	doubt := func(url, why string) {
		unsure = append(unsure, url)
		whyUnsure = cmp.Or(whyUnsure, why)
	}
	for _, url := range found.unlinked {
		reply := first[url]
		switch {
		case reply.Err != nil:
			doubt(url, fmt.Sprintf("%s could not be checked (%v)", url, reply.Err))
		case reply.saysGone():
			saidGone = append(saidGone, url)
		default:
			answering = append(answering, url)
		}
	}

	// Round two.
	witnesses := s.witnessesFor(saidGone)
	control, err := job.Ask(slices.Compact(slices.Sorted(maps.Values(witnesses))))
	if err != nil {
		return nil, nil, err
	}
	var askAgain []string
	for _, url := range saidGone {
		witness := witnesses[weburl.Host(url)]
		if reply := control[witness]; reply.Err == nil && status.IsPage(reply.Status) {
			askAgain = append(askAgain, url)
		} else {
			doubt(url, fmt.Sprintf("%s said that it was gone, but %s no longer works either", url, cmp.Or(witness, "its host")))
		}
	}

	// Round three.
	second, err := job.Ask(askAgain)
	if err != nil {
		return nil, nil, err
	}
	for _, url := range askAgain {
		if second[url].saysGone() {
			gone = append(gone, url)
		} else {
			doubt(url, url+" said that it was gone, and did not say so again")
		}
	}

	// If the site is unsteady, a URL may be unlinked only because some page was missing.
	if len(unsure) > 0 {
		spared.keep(append(unsure, answering...), "%s", whyUnsure)
		return gone, nil, nil
	}
	return gone, answering, nil
}

// witnessesFor returns a page that worked in this run for each host of urls. A host that
// only redirected has none of its own, and gets one of another.
func (s *Survey) witnessesFor(urls []string) map[string]string {
	witnesses := map[string]string{}
	if len(s.goodPages) == 0 {
		return witnesses
	}
	anyPage := slices.Min(slices.Collect(maps.Values(s.goodPages)))
	for _, url := range urls {
		host := weburl.Host(url)
		witnesses[host] = cmp.Or(s.goodPages[host], anyPage)
	}
	return witnesses
}

// withinCaps returns the URLs that may go, sorted, and adds the others to spared. saved is
// the count of saved URLs in scope.
func withinCaps(gone, answering []string, saved int, limit *int, spared *Spared) []string {
	going := slices.Sorted(slices.Values(slices.Concat(gone, answering)))
	all := len(going)
	if limit != nil {
		if *limit == NoLimit || all <= *limit {
			return going
		}
		spared.Needs = all
		spared.keep(going, "%d would go, and the limit is %d", all, *limit)
		return nil
	}

	maxAnswering := min(max(fewURLs, saved*answeringPercent/100), saved/2)
	if len(answering) > maxAnswering {
		spared.Needs = all
		spared.keep(answering, "nothing links to %d of the %d saved URLs, but they still answer, as during maintenance", len(answering), saved)
		going = slices.Sorted(slices.Values(gone))
	}
	if len(going) > fewURLs && 2*len(going) > saved {
		spared.Needs = all
		spared.keep(going, "%d of the %d saved URLs would go, which is more than half", len(going), saved)
		return nil
	}
	return going
}

func remove(ctx context.Context, url string, job Job) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("pruning: %w", context.Cause(ctx))
	}
	for _, target := range job.Targets {
		if err := target.Delete(ctx, url); err != nil {
			return fmt.Errorf("pruning %s: %w", url, err)
		}
	}
	if err := job.Removed(url); err != nil {
		return fmt.Errorf("pruning: %s was deleted and not reported: %w", url, err)
	}
	return nil
}
