package crawlertest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"html"
	"io"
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
// after a bare host, and all percent-encoding. A key of another form, such as "a"
// or "s.test/a", turns the 404 into an error that names the key.
//
// A page answers every method in the same way, and HEAD without its body. Use
// [PageFunc] to tell methods apart, or to read a request's body.
type Site map[string]Page

// A Page is what a [Site] answers for one URL. The zero Page is an empty 200.
type Page struct {
	Status   int         // Zero means 200, or 302 with Redirect.
	Header   http.Header // Text with no Content-Type is crawled as HTML.
	Body     string
	Links    []string // Links are added to Body as anchors.
	Redirect string   // Redirect is sent as the Location header.

	Delay time.Duration // Delay passes before the answer or Err is returned.
	Hang  bool          // Hang waits until the request is given up, and never answers.
	Err   error         // Err is returned in place of an answer. See [crawler.Transient].

	choose func(*crawler.Request) Page
}

// PageFunc returns a Page that calls f for each request, and answers as f's
// result: to check a header, say, or to answer a form. f is called concurrently,
// and must not change the request. The fields of the returned Page are ignored.
func PageFunc(f func(*crawler.Request) Page) Page { return Page{choose: f} }

// Sequence returns a Page that answers as first, then as each of the rest in
// turn, and from then on as the last: a page that fails twice and recovers, say,
// or changes between crawls. Copies of the result share one count of requests,
// and its fields are ignored.
func Sequence(first Page, rest ...Page) Page {
	pages := slices.Concat([]Page{first}, rest)
	var requests atomic.Int64
	return PageFunc(func(*crawler.Request) Page { return pages[min(requests.Add(1), int64(len(pages)))-1] })
}

// Fetch implements [crawler.Fetcher].
func (s Site) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	return s.find(req.URL).fetch(ctx, req)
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
	return Page{Status: http.StatusNotFound, Err: s.explainMiss(origin, path)}
}

// A keyError is a key of a Site that no request can match.
type keyError string

func (e keyError) Error() string {
	return fmt.Sprintf(`crawlertest: the Site key %q matches no request: begin it with "/" or "https://"`, string(e))
}

// explainMiss returns an error if a bad key may be why a URL was not found. On a
// large site it tries only the likely keys, so that a miss stays cheap.
func (s Site) explainMiss(origin, path string) error {
	_, host, _ := strings.Cut(origin, "://")
	for _, key := range []string{path[1:], host + path, host + strings.TrimSuffix(path, "/")} {
		if _, ok := s[key]; ok && !validKey(key) {
			return keyError(key)
		}
	}
	const small = 1000
	if len(s) > small {
		return nil
	}
	return s.checkKeys()
}

func (s Site) checkKeys() error {
	var bad []string
	for key := range s {
		if !validKey(key) {
			bad = append(bad, key)
		}
	}
	if bad != nil {
		return keyError(slices.Min(bad))
	}
	return nil
}

func validKey(key string) bool {
	scheme, _, found := strings.Cut(key, "://")
	isAbsolute := found && !strings.ContainsAny(scheme, "/?")
	return isAbsolute || strings.HasPrefix(key, "/")
}

// pathOf returns what follows the host in a URL: its path and query.
func pathOf(rawURL string) string {
	_, rest, _ := strings.Cut(rawURL, "://")
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		return rest[i:]
	}
	return ""
}

func (p Page) fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for p.choose != nil {
		p = p.choose(req)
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
	return deliver(req, p.response())
}

func (p Page) response() *crawler.Response {
	resp := &crawler.Response{Status: cmp.Or(p.Status, http.StatusOK), Header: http.Header{}, Body: []byte(p.Body)}
	for name, values := range p.Header {
		for _, value := range values {
			resp.Header.Add(name, value) // Add mends the case of a name such as "ETag".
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

// deliver does for a fake's response what HTTP would. It confirms the method,
// offers the body to req.TakeBody, and keeps to req.MaxBytes.
func deliver(req *crawler.Request, resp *crawler.Response) (*crawler.Response, error) {
	resp.Method = req.Method
	if req.Method == http.MethodHead {
		resp.Body = nil
	}
	return offer(req, resp, nil)
}

// offer is deliver without the method. If cut is not nil, resp holds only the start
// of its body, and cut is the error for whoever wants more.
func offer(req *crawler.Request, resp *crawler.Response, cut func() error) (*crawler.Response, error) {
	if req.TakeBody != nil && resp.Status/100 == 2 {
		head := *resp
		head.Body = nil
		var body io.Reader = bytes.NewReader(resp.Body)
		if cut != nil {
			body = io.MultiReader(body, failingReader(cut))
		}
		taken, err := req.TakeBody(&head, body)
		if err != nil {
			return nil, err
		}
		if taken {
			return &head, nil
		}
	}
	if cut != nil {
		return nil, cut()
	}
	if err := httpget.CheckSize(int64(len(resp.Body)), maxBytes(req)); err != nil {
		return nil, err
	}
	return resp, nil
}

type failingReader func() error

func (f failingReader) Read([]byte) (int, error) { return 0, f() }

func maxBytes(req *crawler.Request) int64 { return cmp.Or(req.MaxBytes, httpget.DefaultMaxBytes) }

// isGet reports whether req is a plain GET, which its URL alone identifies.
func isGet(req *crawler.Request) bool {
	return (req.Method == "" || req.Method == http.MethodGet) && len(req.Body) == 0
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
