package crawlertest

import (
	"cmp"
	"context"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

// A Site is a fake web: a [crawler.Fetcher] that answers from the map, and with
// 404 for a URL that is not in it. Do not change it while a request is under way.
//
// A key is an absolute URL, or a path such as "/docs?page=2" that answers on
// every host. It is spelled as events spell URLs, but may leave out the slash
// after a bare host, and all percent-encoding.
type Site map[string]Page

// A Page is what a [Site] answers for one URL. The zero Page is an empty 200.
type Page struct {
	Status   int         // 0 means 200, or 302 with Redirect
	Header   http.Header // text with no Content-Type is crawled as HTML
	Body     string
	Links    []string // added to Body as anchors
	Redirect string   // the Location header

	Delay time.Duration // before the answer, or Err
	Hang  bool          // never answer: wait until the request is given up
	Err   error         // in place of an answer; see [crawler.Transient]

	sequence *sequence
}

type sequence struct {
	pages    []Page
	requests atomic.Int64
}

// Sequence returns a Page that answers as first, then as each of the rest in
// turn, and from then on as the last: a page that fails twice and recovers, say,
// or changes between crawls. Copies of the result share one count of requests,
// and its fields are ignored.
func Sequence(first Page, rest ...Page) Page {
	return Page{sequence: &sequence{pages: slices.Concat([]Page{first}, rest)}}
}

func (s *sequence) next() Page {
	return s.pages[min(s.requests.Add(1), int64(len(s.pages)))-1]
}

// Fetch implements [crawler.Fetcher].
func (s Site) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	return s.find(req.URL).fetch(ctx, req.MaxBytes)
}

// find tries the few spellings that a key may have, so that a miss costs the
// same on a site of any size.
func (s Site) find(rawURL string) Page {
	path := pathOf(rawURL)
	origin := strings.TrimSuffix(rawURL, path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	keys := []string{origin + path, path}
	if path == "/" || strings.HasPrefix(path, "/?") {
		keys = []string{origin + path, origin + path[1:], path}
	}
	for _, key := range keys {
		if page, ok := s[key]; ok {
			return page
		}
		// An escaped slash names another page than a slash does.
		if plain, err := url.PathUnescape(key); err == nil && strings.Count(plain, "/") == strings.Count(key, "/") {
			if page, ok := s[plain]; ok {
				return page
			}
		}
	}
	return Page{Status: http.StatusNotFound}
}

// pathOf returns what follows the host in a URL: its path and query.
func pathOf(rawURL string) string {
	_, rest, _ := strings.Cut(rawURL, "://")
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		return rest[i:]
	}
	return ""
}

func (p Page) fetch(ctx context.Context, maxBytes int64) (*crawler.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for p.sequence != nil {
		p = p.sequence.next()
	}
	if p.Hang {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if err := pause(ctx, p.Delay); err != nil {
		return nil, err
	}
	if p.Err != nil {
		return nil, p.Err
	}
	return withinLimit(p.response(), maxBytes)
}

func (p Page) response() *crawler.Response {
	resp := &crawler.Response{Status: cmp.Or(p.Status, http.StatusOK), Header: http.Header{}, Body: []byte(p.Body)}
	for name, values := range p.Header {
		for _, value := range values {
			resp.Header.Add(name, value) // so that a literal may say "ETag"
		}
	}
	if p.Redirect != "" {
		resp.Status = cmp.Or(p.Status, http.StatusFound)
		resp.Header.Set("Location", p.Redirect)
	}
	for _, link := range p.Links {
		resp.Body = append(resp.Body, `<a href="`+escapeAttribute(link)+`"></a>`...)
	}
	return resp
}

// escapeAttribute returns ASCII, which means the same whatever the page's charset.
func escapeAttribute(s string) string {
	var b strings.Builder
	for _, r := range html.EscapeString(s) {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else {
			b.WriteString("&#" + strconv.Itoa(int(r)) + ";")
		}
	}
	return b.String()
}

func withinLimit(resp *crawler.Response, maxBytes int64) (*crawler.Response, error) {
	if err := httpget.CheckSize(int64(len(resp.Body)), cmp.Or(maxBytes, httpget.DefaultMaxBytes)); err != nil {
		return nil, err
	}
	return resp, nil
}

func pause(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
