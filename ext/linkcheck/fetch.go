package linkcheck

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// refuseOptions returns an error if one of the user's options would spoil the check.
func refuseOptions(options []crawler.Option) error {
	for _, option := range options {
		if option == nil { // crawler.New names it.
			continue
		}
		given, err := hook.Inspect(option)
		switch {
		case err != nil:
			return err
		case given.Fetcher:
			return refuse("WithFetcher", "set Options.Fetcher")
		case given.Scope:
			return refuse("WithScope", "set Options.Scope or Options.Exclude")
		case given.Normalize:
			return refuse("WithNormalize", "set Options.Normalize")
		case given.Filter:
			return refuse("WithResponseFilter", "set Options.Exclude")
		case given.Stream:
			return refuse("WithStream", "a check must read each page itself")
		case given.Store:
			return refuse("WithStore", "a check must see every page afresh")
		case given.Frontier:
			return refuse("WithFrontier", "a check must see every page afresh")
		}
	}
	return nil
}

func refuse(option, remedy string) error {
	return fmt.Errorf("Options.Crawl cannot hold %s: %s", option, remedy)
}

func (s *survey) crawlOptions() []crawler.Option {
	options := append(slices.Clone(s.opts.Crawl),
		crawler.WithFetcher(crawler.FetcherFunc(s.fetch)),
		crawler.WithScope(func(_, to *url.URL) bool { return s.mayAsk(to.String()) }),
		crawler.WithAssets(false), // The handler lists the assets.
		crawler.WithResponseFilter(s.wantsBody),
		crawler.WithHandler(s.handlePage),
		crawler.WithRedirectHandler(s.handleRedirect),
	)
	if s.opts.Normalize != nil {
		options = append(options, crawler.WithNormalize(s.opts.Normalize))
	}
	return options
}

func (s *survey) mayAsk(u string) bool { return s.snapshot(u).reach <= outside }

// maxUntyped is the most that a body with no Content-Type may claim to hold, and
// still be taken for a page.
const maxUntyped = 8 << 20

// wantsBody reports whether a body can hold anchors, or references that are checked.
func (s *survey) wantsBody(u string, h http.Header) bool {
	t, contentType := s.snapshot(u), text.ContentType(h)
	size, _ := strconv.ParseInt(h.Get("Content-Length"), 10, 64) // An unknown size gives zero.
	switch kind := text.KindOf(contentType, nil); {
	case text.MediaType(contentType) == "" && (size > maxUntyped || hasDownloadName(u)):
		return false
	case t.isSeed && (kind == text.XML || strings.HasSuffix(u, ".xml.gz")): // It may be a sitemap.
		return true
	case kind.IsHTML():
		return !strings.HasPrefix(strings.ToLower(h.Get("Content-Disposition")), "attachment")
	default:
		return t.reach == inside && (kind == text.CSS || t.use == asModule || t.use == asManifest)
	}
}

// hasDownloadName reports whether the extension in u is that of a file with no text, such as ".zip".
func hasDownloadName(u string) bool {
	name, _, _ := strings.Cut(weburl.PathAndQuery(u), "?")
	mediaType := mime.TypeByExtension(path.Ext(name))
	return mediaType != "" && !strings.Contains(mediaType, "php") && text.KindOf(mediaType, []byte{0}) == text.Binary
}

// errNotAsked stands for an answer that the check must not ask for.
var errNotAsked = errors.New("the URL is not a part of the check")

// fetch reads from a folder, or else passes the request on.
func (s *survey) fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The scope does not stop an asset that redirects, so that is done here.
	switch f := s.site.folderOf(req.URL); {
	case req.Purpose == crawler.PurposeRobots && (s.site.isFolderHost(req.URL) || s.isBarred(req.URL)):
		s.postponeRobots(req)
		return &crawler.Response{Status: http.StatusNotFound}, nil
	case req.Purpose == crawler.PurposeSitemap && f == nil && s.site.isFolderHost(req.URL):
		return &crawler.Response{Status: http.StatusNotFound}, nil
	case req.Purpose == crawler.PurposeRobots, req.Purpose == crawler.PurposeSitemap && f == nil:
		return s.opts.Fetcher.Fetch(ctx, req)
	case req.Purpose != crawler.PurposeSitemap && !s.mayAsk(req.URL):
		return nil, errNotAsked
	case f != nil:
		code, header, body, err := f.Get(req.URL, req.MaxBytes, func(h http.Header) bool {
			return req.Purpose == crawler.PurposeSitemap || s.wantsBody(req.URL, h)
		})
		return &crawler.Response{Status: code, Header: header, Body: body}, err
	}
	if err := s.checkPostponedRobots(ctx, req.URL); err != nil {
		return nil, err
	}
	resp, err := s.opts.Fetcher.Fetch(ctx, req)
	if err == nil && resp != nil {
		if location := status.Location(resp.Status, resp.Header); location != "" {
			s.noteLocation(req.URL, location)
		}
	}
	return resp, err
}

func (s *survey) isBarred(u string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.barred[weburl.Host(u)]
}

// noteLocation does what cannot wait for the redirect's event. That event has no
// fragment, and it comes after the scope has been asked.
func (s *survey) noteLocation(from, location string) {
	t := s.target(from)
	to, err := weburl.NewBase(from, nil).Resolve(location)
	to = weburl.Normalizer(s.opts.Normalize).Apply(to)
	if was := s.snapshot(from); err == nil && (was.isSeed || was.isHome) && weburl.Site(weburl.Host(to)) == weburl.Site(weburl.Host(from)) {
		s.site.addHome(to)
		home := s.target(to)
		s.mu.Lock()
		if home.reach != excluded {
			home.reach, home.isHome = inside, true
		}
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.next == nil {
		t.next = &hop{}
	}
	t.next.fragment, t.next.replacesFragment = fragmentOf(location), strings.Contains(location, "#")
}
