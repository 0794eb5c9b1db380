package linkcheck

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// The crawl is told that a folder's host has no robots.txt, because none applies to
// the folder. The real one still applies to the rest of that host. So it is fetched
// here, if the check ever asks for a URL there.
type postponedRobots struct {
	request crawler.Request
	once    sync.Once
	rules   robots.Rules
	err     error
}

func (s *survey) postponeRobots(req *crawler.Request) {
	if s.site.isFolderHost(req.URL) {
		s.robots.Store(weburl.Origin(req.URL), &postponedRobots{request: *req})
	}
}

func (s *survey) checkPostponedRobots(ctx context.Context, u string) error {
	value, _ := s.robots.Load(weburl.Origin(u))
	p, ok := value.(*postponedRobots)
	if !ok {
		return nil
	}
	p.once.Do(func() {
		switch resp, err := s.fetchRobots(ctx, p.request); {
		case err != nil:
			p.err = fmt.Errorf("%s (%w)", err.Error(), crawler.ErrRobotsUnreachable) // Asking for u again would not help.
		case resp.Status == 0 || status.IsPage(resp.Status):
			p.rules = robots.Parse(resp.Body, robots.Token(p.request.Header.Get("User-Agent")))
		case resp.Status >= http.StatusInternalServerError || resp.Status == http.StatusTooManyRequests:
			p.err = fmt.Errorf("%w (%w)", status.Error(resp.Status), crawler.ErrRobotsUnreachable)
		}
	})
	if p.err == nil && !p.rules.Allows(weburl.PathAndQuery(u)) {
		return crawler.ErrDisallowed
	}
	return p.err
}

// fetchRobots follows redirects, as a crawl does for any other robots.txt. Another
// origin gets no header but the User-Agent, and another host must be public.
func (s *survey) fetchRobots(ctx context.Context, req crawler.Request) (*crawler.Response, error) {
	for hops := 0; ; hops++ {
		resp, err := s.opts.Fetcher.Fetch(ctx, &req)
		if err != nil {
			return nil, err
		}
		location := status.Location(resp.Status, resp.Header)
		if location == "" || hops == robots.MaxRedirects {
			return resp, nil
		}
		next := req
		if next.URL, err = weburl.NewBase(req.URL, nil).Resolve(location); err != nil {
			return nil, fmt.Errorf("redirect to %.200q: %w", weburl.Redact(location), err)
		}
		if weburl.Origin(next.URL) != weburl.Origin(req.URL) {
			next.Header = http.Header{"User-Agent": req.Header["User-Agent"]}
		}
		next.PublicOnly = req.PublicOnly || weburl.Host(next.URL) != weburl.Host(req.URL)
		req = next
	}
}
