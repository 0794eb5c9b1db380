package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

// A simulation crawls one site. If it has a store, it then changes the site and
// crawls it again.
type simulation struct {
	t       *testing.T
	dice    dice
	site    *site
	plan    plan
	journal *journal
	network *network
	store   *crawler.MemoryStore
	group   *crawler.HostGroup

	mu       sync.Mutex
	heard    map[string]int  // The version of each page that a handler last accepted.
	handled  map[string]bool // The pages handled in this crawl.
	final    map[string]bool // Those that may not be handled again, since no crash came after.
	failed   map[string]bool // The URLs that have had an Error event in this crawl.
	rejected map[string]bool // The bodies that a handler has rejected in this run.
}

func newSimulation(t *testing.T, seed uint64, f features) *simulation {
	d := diceFor(seed, "", 0)
	s := &simulation{
		t: t, dice: d, site: newSite(d), plan: newPlan(d), journal: &journal{start: time.Now()},
		store: crawler.NewMemoryStore(), heard: map[string]int{},
	}
	s.plan.features = f
	s.network = &network{
		seed: seed, site: s.site, plan: s.plan, journal: s.journal,
		requests: map[string]int{}, earlier: map[string]int{}, hosts: make([]hostWatch, len(s.site.hosts)),
	}
	return s
}

func (s *simulation) play() {
	s.crawl()
	if s.plan.store == "" {
		return
	}
	if s.dice.oneIn(2) {
		s.crawlForChanges()
	}
	if s.plan.store == "memory" {
		s.crawlToPrune()
	}
}

func (s *simulation) crawlForChanges() {
	for _, n := range s.site.nodes {
		n.version += s.dice.IntN(2)
	}
	s.crawl(crawler.WithMaxAge(0))
	for url := range s.handled {
		if s.heard[url] != s.site.byURL[url].version {
			s.journal.fault("the new version of %s was never handled", url)
		}
	}
}

// crawl makes a few runs with faults and then one without. With a frontier each
// run resumes the last, and with none each begins afresh.
func (s *simulation) crawl(opts ...crawler.Option) {
	state, crashed := s.newState(), false
	runs := 1 + s.dice.IntN(4)
	for i := range runs {
		var f faults
		if i < runs-1 {
			f = newFaults(s.dice, len(s.site.hosts))
		} else if s.dice.oneIn(2) || s.isClosed() {
			time.Sleep(pick(s.dice, 2*time.Hour, 25*time.Hour))
		}
		resumes := i > 0 && s.plan.frontier != ""
		if !resumes {
			s.handled, s.failed, s.group = map[string]bool{}, map[string]bool{}, &crawler.HostGroup{}
		}
		if !resumes || crashed {
			s.final = map[string]bool{}
		}
		s.rejected = map[string]bool{}
		s.journal.note("run", fmt.Sprintf("%+v", f))
		s.network.beginRun(f, resumes, crashed)
		r := s.run(f, state, resumes, opts)
		crashed = r.crashed
		s.judge(r)
		if i == runs-1 && !r.drained() {
			s.journal.fault("a run with no faults did not finish: %v", r.err)
		}
	}

	s.checkForms()
	all := reachable(s.site, s.plan, false, nil)
	for url := range s.handled {
		if !all[url] {
			s.journal.fault("%s was handled and is not reachable", url)
		}
	}
}

// isClosed reports whether some host has asked for a pause that is not yet over.
func (s *simulation) isClosed() bool {
	for _, h := range s.network.hosts {
		if time.Until(h.closedUntil) > 0 {
			return true
		}
	}
	return false
}

// newState returns a function that opens the crawl's frontier for a run, and one
// that closes it. The frontier is nil if the plan has none.
func (s *simulation) newState() (open func() (fullFrontier, func())) {
	switch s.plan.frontier {
	case "memory":
		memory := frontier.NewMemory()
		return func() (fullFrontier, func()) { return memory, func() {} }
	case "disk":
		path := filepath.Join(s.t.TempDir(), "state")
		return func() (fullFrontier, func()) {
			disk, err := diskfrontier.Open(path)
			require.NoError(s.t, err)
			return disk, func() { require.NoError(s.t, disk.Close()) }
		}
	}
	return func() (fullFrontier, func()) { return nil, func() {} }
}

// A run is all that one run has done.
type run struct {
	faults   faults
	resumes  bool
	events   []crawler.Event
	err      error
	crashed  bool
	warnings string
}

// drained reports whether the run went on until no URL was left.
func (r run) drained() bool {
	return len(crawlertest.Events[*crawler.Empty](crawlertest.Result{Events: r.events})) > 0
}

func (r run) failures() []*crawler.Error {
	return crawlertest.Events[*crawler.Error](crawlertest.Result{Events: r.events})
}

// tooLong is far more virtual time than any run needs.
const tooLong = 20 * time.Hour

func (s *simulation) run(f faults, open func() (fullFrontier, func()), resumes bool, extra []crawler.Option) run {
	ctx, cancel := context.WithTimeout(s.t.Context(), tooLong)
	defer cancel()
	state, closeState := open()
	defer closeState()
	mortal := &mortalFrontier{fullFrontier: state}
	handle := s.handler(f)
	opts := append(append(s.plan.options(), extra...), crawler.WithFetcher(s.network))
	seeds, more, stopOthers := s.startOthers(ctx)
	defer stopOthers()
	opts = slices.Concat(opts, more, s.seams(f, mortal), s.featureOptions(handle))
	if !s.plan.useLoop {
		opts = append(opts, crawler.WithHandler(handle))
	}
	var warnings strings.Builder // The handler locks it.
	opts = append(opts, crawler.WithLogger(slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	c, err := crawler.New(opts...)
	require.NoError(s.t, err)
	if moment := max(f.cancelAfter, f.crashAfter); moment > 0 {
		defer time.AfterFunc(moment, func() {
			if mortal.dead.Store(f.crashAfter > 0); f.cancelAfter > 0 && s.plan.shutsDown {
				s.network.noteShutdown()
				s.journal.note("shut down", fmt.Sprint(c.Shutdown(ctx)))
			}
			cancel()
		}).Stop()
	}

	var (
		events, _ = c.Subscribe()
		received  []crawler.Event
		reader    sync.WaitGroup
	)
	reader.Go(func() {
		for e := range events {
			received = append(received, e)
			time.Sleep(s.plan.subscriberTime)
		}
	})
	err = s.drive(ctx, c, seeds, f, handle)
	reader.Wait()
	s.journal.note("end", fmt.Sprint(err))
	s.checkResult(err, f)
	return run{faults: f, resumes: resumes, events: received, err: err, crashed: mortal.dead.Load(), warnings: warnings.String()}
}

func (s *simulation) seams(f faults, state *mortalFrontier) (opts []crawler.Option) {
	switch s.plan.store {
	case "memory":
		opts = append(opts, crawler.WithStore(s.store))
	case "other":
		opts = append(opts, crawler.WithStore(&failingStore{store: s.store, failAt: int64(f.storeFails)}))
	}
	if state.fullFrontier != nil {
		opts = append(opts, crawler.WithFrontier(state))
	}
	if f.maxPages > 0 {
		opts = append(opts, crawler.WithMaxPages(f.maxPages))
	}
	return opts
}

type handler = func(context.Context, *crawler.Page) error

func (s *simulation) drive(ctx context.Context, c *crawler.Crawler, seeds []string, f faults, handle handler) error {
	if !s.plan.useLoop {
		return c.Run(ctx, seeds...)
	}
	pages := 0
	for page, err := range c.Pages(ctx, seeds...) {
		if _, pageOnly := errors.AsType[*crawler.Error](err); pageOnly {
			continue
		} else if err != nil {
			return err
		}
		// A loop's body cannot fail: once it returns, its page is done.
		require.NoError(s.t, handle(context.WithoutCancel(ctx), page))
		if pages++; pages == f.breakAt {
			break
		}
	}
	return nil
}

// handler checks that no page is handled twice, and that no change goes unreported.
func (s *simulation) handler(f faults) handler {
	calls := 0
	return func(ctx context.Context, page *crawler.Page) error {
		if s.site.byURL[page.URL] == nil || page.Header.Get("Etag") == "" { // It is a form, its result or a maintenance page.
			return nil
		}
		select {
		case <-time.After(s.plan.handlerTime):
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if calls++; calls == f.handlerFails && !s.plan.useLoop {
			return errInjected
		}
		s.journal.note("handled", page.URL, page.Change.String())
		if s.final[page.URL] {
			s.journal.fault("%s was handled twice", page.URL)
		}
		version, err := strconv.Atoi(page.Header.Get("Etag"))
		last, known := s.heard[page.URL]
		// Only our own stores remember that a new page has not been handled yet.
		if isNews := known && last != version || !known && s.plan.store != "other"; isNews && page.Change == crawler.Unchanged {
			s.journal.fault("%s is news to the handler, and is called unchanged", page.URL)
		}
		s.handled[page.URL], s.final[page.URL], s.heard[page.URL] = true, true, version
		return err
	}
}

func (s *simulation) checkResult(err error, f faults) {
	switch {
	case err == nil, errors.Is(err, crawler.ErrNoPages):
	case errors.Is(err, crawler.ErrNotPruned) && !errors.Is(err, context.DeadlineExceeded):
	case errors.Is(err, crawler.ErrMaxPages) && f.maxPages > 0:
	case errors.Is(err, errInjected) && (f.storeFails > 0 || f.handlerFails > 0 || f.crashAfter > 0):
	case errors.Is(err, context.Canceled) && (f.cancelAfter > 0 && !s.plan.shutsDown || f.crashAfter > 0):
	case errors.Is(err, crawler.ErrShutdown) && f.cancelAfter > 0 && s.plan.shutsDown:
	default:
		s.journal.fault("the run ended with: %v", err)
	}
}
