package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

// beside returns a fetcher that serves the local sites, and leaves the rest to web.
func (t *targets) beside(web crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		site := t.local.holding(req.URL)
		// A folder's robots.txt does not apply, and the real host is asked for no such file.
		isForCrawlers := req.Purpose == crawler.PurposeRobots || site == nil && req.Purpose == crawler.PurposeSitemap
		switch {
		case isForCrawlers && t.isOnlyLocal(req.URL), site == nil && weburl.IsFile(req.URL):
			return &crawler.Response{Status: http.StatusNotFound}, nil
		case isForCrawlers, site == nil:
			return web.Fetch(ctx, req)
		}
		status, header, body, err := site.Get(req.URL, req.MaxBytes, nil)
		if err != nil {
			return nil, err
		}
		if status == http.StatusOK {
			etag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
			if req.Header.Get("If-None-Match") == etag {
				return &crawler.Response{Status: http.StatusNotModified}, nil
			}
			header.Set("ETag", etag)
		}
		return &crawler.Response{Status: status, Header: header, Body: body}, nil
	})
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
// folder for another, or miss that a file has changed.
func (l localSites) hooks() hook.Hooks {
	if len(l) == 0 {
		return hook.Hooks{}
	}
	settings := fmt.Sprintf(" in %q", l.roots())
	if l[0].CleanURLs {
		settings += " with clean URLs"
	}
	return hook.Hooks{RevalidateFiles: true, Settings: settings}
}
