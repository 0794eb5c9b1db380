package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/hook"
)

// beside returns a fetcher that serves the local sites, and leaves the rest to web.
func (t *targets) beside(web crawler.Fetcher) crawler.Fetcher {
	if t.server == nil {
		return web
	}
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		local := fsget.Request{
			URL:       req.URL,
			Header:    req.Header,
			MaxBytes:  req.MaxBytes,
			IsRobots:  req.Purpose == crawler.PurposeRobots,
			IsSitemap: req.Purpose == crawler.PurposeSitemap,
		}
		if !t.server.Answers(local) {
			return web.Fetch(ctx, req)
		}
		resp, err := t.server.Fetch(ctx, local)
		if err != nil {
			return nil, err
		}
		return &crawler.Response{Status: resp.Status, Header: resp.Header, Body: resp.Body}, nil
	})
}

// newServer returns what serves the local sites to a crawl.
func (s *settings) newServer(t *targets) *fsget.Server {
	// Assets are fetched whatever the scope.
	leavesFolder := t.sharesHost || s.assets || s.mirror != "" || strings.EqualFold(s.scope, "any")
	server := &fsget.Server{ETags: true, AsksHost: func(string) bool { return leavesFolder }}
	for _, site := range t.local {
		server.Folders = append(server.Folders, site.Folder)
	}
	return server
}

// isOnlyLocal reports whether u is on a folder's host, and no seed asks for the real host.
func (t *targets) isOnlyLocal(u string) bool { return !t.sharesHost && t.local.shareHost(u) }

func (l localSites) roots() (roots []string) {
	for _, site := range l {
		roots = append(roots, site.root)
	}
	slices.Sort(roots)
	return roots
}

// hooks returns the settings that local files need. A file URL does not say which
// folder it is in. Without them, the store and the frontier could mistake one
// folder for another, or miss that a file has changed. No robots.txt applies to a file.
func (l localSites) hooks() hook.Hooks {
	if len(l) == 0 {
		return hook.Hooks{}
	}
	settings := fmt.Sprintf(" in %q", l.roots())
	if l[0].CleanURLs {
		settings += " with clean URLs"
	}
	return hook.Hooks{
		RevalidateFiles:  true,
		Settings:         settings,
		ExemptFromRobots: func(u string) bool { return l.holding(u) != nil },
	}
}
