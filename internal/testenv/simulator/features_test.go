package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// features are what a scraper or a service adds to a plain crawl. The zero value has none.
type features struct {
	forms       bool // A handler submits a form on each HTML page.
	urgent      bool // It marks some links as urgent.
	signIn      bool // A flaky host may answer with a sign-in page, which the handler rejects.
	streams     bool // Images are streamed.
	filters     bool // Some images are declined.
	fetcherTake bool // The fetcher calls Request.TakeBody.
	lateSeed    bool // The second seed comes from WithSeeds.
	rival       bool // Another crawler of the same group reads the site meanwhile.
	hostLimits  bool // Host 0 has limits of its own.
	shutsDown   bool // A run that would be cancelled is shut down instead.
}

func newFeatures(d dice) features {
	if d.oneIn(3) {
		return features{}
	}
	return features{
		forms: d.oneIn(3), urgent: d.oneIn(3), signIn: d.oneIn(2), streams: d.oneIn(3), filters: d.oneIn(4), fetcherTake: !d.oneIn(3),
		lateSeed: d.oneIn(3), rival: d.oneIn(4), hostLimits: d.oneIn(4), shutsDown: d.oneIn(2),
	}
}

const (
	formPath   = "/form"
	resultPath = "/result"
	signInPage = "Please sign in "

	ownLimit, ownDelay = 3, 50 * time.Millisecond
)

func (f features) declines(n *node) bool { return f.filters && n.kind == image && len(n.url)%2 == 0 }

// hostOptions are those that a rival must have too.
func (f features) hostOptions(group *crawler.HostGroup) (opts []crawler.Option) {
	if f.rival {
		opts = append(opts, crawler.WithHostGroup(group))
	}
	if f.hostLimits {
		opts = append(opts, crawler.WithHostLimits(func(host string) crawler.HostLimits {
			return map[string]crawler.HostLimits{"h0.test": {Concurrency: ownLimit}, "h1.test": {Delay: ownDelay}}[host]
		}))
	}
	return opts
}

func (s *simulation) featureOptions(handle handler) []crawler.Option {
	f := s.plan.features
	opts := f.hostOptions(s.group)
	if f.forms || f.urgent || f.signIn {
		opts = append(opts, crawler.WithHandler(s.steer))
	}
	if f.filters {
		opts = append(opts, crawler.WithResponseFilter(func(url string, _ http.Header) bool {
			return s.site.byURL[url] == nil || !f.declines(s.site.byURL[url])
		}))
	}
	if f.streams {
		isImage := func(_ string, h http.Header) bool { return h.Get("Content-Type") == "image/png" }
		opts = append(opts, crawler.WithStream(isImage, func(ctx context.Context, page *crawler.Page, body io.Reader) error {
			if _, err := io.ReadAll(body); err != nil {
				return err
			}
			return handle(ctx, page)
		}))
	}
	return opts
}

// steer is the first handler of a scraper.
func (s *simulation) steer(_ context.Context, page *crawler.Page) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if body := string(page.Body); strings.HasPrefix(body, signInPage) {
		s.journal.note("rejected", page.URL, body)
		if s.rejected[body] {
			s.journal.fault("the rejected copy of %s came back", page.URL)
		}
		s.rejected[body] = true
		if len(body)%2 == 0 {
			page.Links = append(page.Links, crawler.Link{URL: "/login" + formPath, Method: http.MethodPost, Body: body, Urgent: true})
		}
		return &crawler.Error{Err: crawler.Transient(errors.New("signed out"))}
	}
	for i, link := range page.Links {
		page.Links[i].Urgent = s.plan.urgent && len(link.URL)%2 == 0
	}
	if n := s.site.byURL[page.URL]; s.plan.forms && n != nil && n.kind == htmlPage {
		page.Links = append(page.Links, crawler.Link{URL: page.URL + formPath, Method: http.MethodPost, Body: "a=1", Urgent: len(page.URL)%2 == 1})
	}
	return nil
}

// answerForm checks that no form is sent twice. Half of the forms redirect to a result.
func (n *network) answerForm(req *crawler.Request) *crawler.Response {
	n.mu.Lock()
	defer n.mu.Unlock()
	identity := fmt.Sprintf("%s %s", req.URL, req.Body)
	if n.sent[identity] {
		n.journal.fault("the form %s was sent twice", identity)
	}
	n.sent[identity] = true
	if len(req.URL)%2 == 0 {
		return &crawler.Response{Status: http.StatusSeeOther, Header: http.Header{"Location": {req.URL + resultPath}}}
	}
	return &crawler.Response{}
}

// checkForms checks that each form within the depth limit was sent, or has failed aloud.
func (s *simulation) checkForms() {
	for n, distance := range meet(s.site, s.plan, false, nil) {
		url := n.url + formPath
		if s.plan.forms && n.kind == htmlPage && s.handled[n.url] && !n.disallowed && distance < s.plan.maxDepth && !s.network.sent[url+" a=1"] && !s.failed[url] {
			s.journal.fault("the form %s was neither sent nor reported", url)
		}
	}
}

// offer lets the request take a body, which a flaky host may cut short.
func (n *network) offer(d dice, req *crawler.Request, resp *crawler.Response) (*crawler.Response, error) {
	if req.TakeBody == nil || !n.plan.fetcherTake || resp.Status != 0 {
		return resp, nil
	}
	body := io.Reader(strings.NewReader(string(resp.Body)))
	if n.faults.flakyOneIn > 0 && d.oneIn(n.faults.flakyOneIn) {
		body = iotest.ErrReader(io.ErrUnexpectedEOF)
	}
	head := &crawler.Response{Header: resp.Header, Method: resp.Method}
	if taken, err := req.TakeBody(head, body); taken || err != nil {
		return head, err
	}
	return resp, nil
}

// startOthers starts what runs beside a crawl, and returns the seeds for its Run.
// stop ends all that, and waits for it.
func (s *simulation) startOthers(ctx context.Context) (seeds []string, opts []crawler.Option, stop func()) {
	var wg sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	for _, n := range s.plan.givenSeeds(s.site) {
		seeds = append(seeds, n.url)
	}
	if s.plan.lateSeed {
		late := make(chan crawler.Link, 1)
		opts = append(opts, crawler.WithSeeds(late))
		wg.Go(func() {
			defer close(late)
			for _, n := range s.site.seeds[1:] {
				select {
				case <-time.After(700 * time.Millisecond):
					late <- crawler.Link{URL: n.url}
				case <-ctx.Done():
				}
			}
		})
	}
	if s.plan.rival {
		rival, err := crawler.New(append(s.plan.options(), append(s.plan.hostOptions(s.group), crawler.WithFetcher(s.network), crawler.WithUserAgent(rivalAgent))...)...)
		require.NoError(s.t, err)
		wg.Go(func() { s.journal.note("rival", fmt.Sprint(rival.Run(ctx, seeds...))) })
	}
	return seeds, opts, func() {
		cancel()
		wg.Wait()
	}
}

const rivalAgent = "rival"

func (p plan) givenSeeds(s *site) []*node {
	if p.lateSeed {
		return s.seeds[:1]
	}
	return s.seeds
}
