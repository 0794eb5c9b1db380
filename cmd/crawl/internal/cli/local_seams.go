package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/weburl"
)

// A file URL does not say which folder it is in. So that one folder is never
// taken for another, or for its older self, the command adapts all three seams.

// beside returns a fetcher that serves the local sites, and leaves the rest to web.
func (l localSites) beside(web crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		root, ok := l[weburl.Host(req.URL)]
		if !ok || !weburl.IsFile(req.URL) {
			return web.Fetch(ctx, req)
		}
		inRoot := *req
		inRoot.URL = "file://" + weburl.Target(req.URL)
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

// staleFiles has the crawler check each saved local file against the real one.
type staleFiles struct{ crawler.Store }

func (s staleFiles) Get(ctx context.Context, url string) (*crawler.Response, error) {
	resp, err := s.Store.Get(ctx, url)
	if err == nil && weburl.IsFile(url) {
		resp.FetchedAt = time.Time{}
	}
	return resp, err
}

func (l localSites) roots() []string { return slices.Sorted(maps.Values(l)) }

// bind makes the folders part of the settings that f's state depends on.
func (l localSites) bind(f frontier.Frontier) frontier.Frontier { return boundFrontier{f, l.roots()} }

type boundFrontier struct {
	frontier.Frontier
	roots []string
}

func (f boundFrontier) Push(ctx context.Context, tasks []frontier.Task) error {
	tasks = slices.Clone(tasks)
	for i, t := range tasks {
		if t.Key == frontier.SettingsKey && len(f.roots) > 0 {
			tasks[i].Data = fmt.Appendf(nil, "%s in %q", t.Data, f.roots)
		}
	}
	return f.Frontier.Push(ctx, tasks)
}
