package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

// beside returns a fetcher that serves the local sites, and leaves the rest to web.
func (l localSites) beside(web crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		root, ok := l[weburl.Host(req.URL)]
		if !ok || !weburl.IsFile(req.URL) {
			return web.Fetch(ctx, req)
		}
		inRoot := *req
		inRoot.URL = "file://" + weburl.PathAndQuery(req.URL)
		resp, err := crawler.FSFetcher(os.DirFS(root)).Fetch(ctx, &inRoot)
		if err != nil || resp.Status != http.StatusOK {
			return resp, err
		}
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256(resp.Body))
		if req.Header.Get("If-None-Match") == etag {
			return &crawler.Response{Status: http.StatusNotModified}, nil
		}
		resp.Header.Set("ETag", etag)
		return resp, nil
	})
}

func (l localSites) roots() []string { return slices.Sorted(maps.Values(l)) }

// hooks returns the settings that local files need. A file URL does not say which
// folder it is in. Without them, the store and the frontier could mistake one
// folder for another, or miss that a file has changed.
func (l localSites) hooks() hook.Hooks {
	if len(l) == 0 {
		return hook.Hooks{}
	}
	return hook.Hooks{RevalidateFiles: true, Settings: fmt.Sprintf(" in %q", l.roots())}
}
