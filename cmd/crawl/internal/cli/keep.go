package cli

import (
	"context"
	"errors"
	"regexp"

	"github.com/crawler/crawler"
)

var errNotKept = errors.New("it is not HTML, and does not match --keep")

// A keepList holds the patterns of --keep. An empty one keeps every URL.
type keepList []*regexp.Regexp

func (s *settings) addKeep(l *optionList) {
	if s.keep == nil {
		return
	}
	s.kept = l.compile("keep", s.keep)
	switch {
	case s.out+s.mirror+s.markdown+s.warc+s.download == "" && s.records.fields == nil:
		l.fail("keep", errors.New("it needs --out, --download, --mirror, --markdown, --warc or --field; --include chooses what is followed"))
	case s.recrawl.prune:
		// When a page cannot be read, --prune relies on its saved copy to know what lies behind it.
		l.fail("keep", errors.New("it cannot be used with --prune, which needs every page saved to tell what has left the site"))
	}
}

// has reports whether a URL, or the name that a server gives a download, is kept.
func (k keepList) has(name string) bool { return k == nil || matchAny(k, name) }

// pages returns a handler that gives save the pages that are kept.
func (k keepList) pages(save handler) handler {
	return func(ctx context.Context, page *crawler.Page) error {
		if !k.has(page.URL) {
			return nil
		}
		return save(ctx, page)
	}
}

// store returns a store that reads all that is in s, and adds only what is kept.
func (k keepList) store(s *crawler.DirStore) crawler.Store {
	if k == nil {
		return s
	}
	return keptStore{s, k}
}

type keptStore struct {
	*crawler.DirStore
	kept keepList
}

func (s keptStore) Put(ctx context.Context, url string, r *crawler.Response) error {
	if !s.kept.has(url) {
		return nil
	}
	return s.DirStore.Put(ctx, url, r)
}

// fetcher returns a fetcher that uses saving for the URLs that are kept, and plain for the others.
func (k keepList) fetcher(saving, plain crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if k.has(req.URL) {
			return saving.Fetch(ctx, req)
		}
		return plain.Fetch(ctx, req)
	})
}

type redirectHandler = func(context.Context, *crawler.Redirected) error

// redirects returns a handler that gives save the redirects from URLs that are kept.
func (k keepList) redirects(save redirectHandler) redirectHandler {
	return func(ctx context.Context, r *crawler.Redirected) error {
		if !k.has(r.URL) {
			return nil
		}
		return save(ctx, r)
	}
}
