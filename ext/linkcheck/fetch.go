package linkcheck

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// errNotAsked stands for an answer that the check must not ask for.
var errNotAsked = errors.New("the URL is not a part of the check")

// fetch reads from a folder, or else passes the request on. It learns only from the
// requests for what a page names, and not from the crawler's own, such as probes.
func (s *survey) fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	isNamed := req.Purpose == crawler.PurposePage || req.Purpose == crawler.PurposeAsset
	if isNamed && !s.mayAsk(req.URL) { // The scope does not stop an asset that redirects.
		return nil, errNotAsked
	}

	local := fsget.Request{
		URL:       req.URL,
		MaxBytes:  req.MaxBytes,
		IsRobots:  req.Purpose == crawler.PurposeRobots,
		IsSitemap: req.Purpose == crawler.PurposeSitemap,
		WantsBody: func(h http.Header) bool {
			return req.Purpose == crawler.PurposeSitemap || (isNamed && s.wantsBody(req.URL, h))
		},
	}
	if s.site.server.Answers(local) {
		resp, err := s.site.server.Fetch(ctx, local)
		if err != nil {
			return nil, err
		}
		return &crawler.Response{Status: resp.Status, Header: resp.Header, Body: resp.Body}, nil
	}

	resp, err := s.opts.Fetcher.Fetch(ctx, req)
	if isNamed && err == nil && resp != nil {
		if location := status.Location(resp.Status, resp.Header); location != "" {
			s.noteLocation(req.URL, location)
		}
	}
	return resp, err
}

func (s *survey) mayAsk(u string) bool { return s.snapshot(u).reach.isAsked() }

// staysOffTheWeb reports whether fetch will answer for u by itself. The host of such a
// URL must not be asked for its robots.txt.
func (s *survey) staysOffTheWeb(u string) bool {
	if s.site.server.Holds(u) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.barred[u]
}

// maxUntyped is the most that a body with no Content-Type may claim to hold, and
// still be taken for a page.
const maxUntyped = 8 << 20

// wantsBody reports whether a body can hold anchors, or references that are checked.
func (s *survey) wantsBody(u string, h http.Header) bool {
	t := s.snapshot(u)
	contentType := text.ContentType(h)
	kind := text.KindOf(contentType, nil)
	size, _ := strconv.ParseInt(h.Get("Content-Length"), 10, 64) // An unknown size gives zero.
	switch {
	case text.MediaType(contentType) == "" && (size > maxUntyped || hasDownloadName(u)):
		return false
	case t.namedBy == asSeed && (kind == text.XML || strings.HasSuffix(u, ".xml.gz")): // It may be a sitemap.
		return true
	case kind.IsHTML():
		return !strings.HasPrefix(strings.ToLower(h.Get("Content-Disposition")), "attachment")
	default:
		return t.reach == inside && (kind == text.CSS || t.loadedAs == links.Module || t.loadedAs == links.Manifest)
	}
}

// hasDownloadName reports whether the extension in u is that of a file with no text, such as ".zip".
func hasDownloadName(u string) bool {
	name, _, _ := strings.Cut(weburl.PathAndQuery(u), "?")
	mediaType := mime.TypeByExtension(path.Ext(name))
	return mediaType != "" && !strings.Contains(mediaType, "php") && text.KindOf(mediaType, []byte{0}) == text.Binary
}
