package crawlertest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
)

// TestFetcher checks that a fetcher keeps the rules of [crawler.Fetcher], in one
// subtest for each. Run it with -race.
//
// Every subtest calls open with a small site of plain text, whose keys are
// paths. open returns a fetcher and the URL at which that finds the site, such
// as that of httptest.NewServer(site), and arranges for closing both with
// t.Cleanup. It may call t.Skip for a site that the fetcher's source cannot
// hold. The rules about the network are skipped unless the URL is on loopback.
//
// For other methods than GET, and for streaming, see [TestFetcherExtras].
func TestFetcher(t *testing.T, open func(t *testing.T, site Site) (f crawler.Fetcher, root string)) {
	t.Helper()
	for _, rule := range fetcherRules {
		t.Run(rule.name, func(t *testing.T) { rule.check(&fetcherProbe{probe: probe{t}, open: open}) })
	}
}

const (
	fetcherPath = "/page.txt"
	// No rule assumes that a call is quick, only that it takes less than this.
	fetcherPatience = 20 * time.Second
)

type fetcherRule struct {
	name  string
	check func(*fetcherProbe)
}

var fetcherRules = []fetcherRule{
	{"BodyIsWhole", func(p *fetcherProbe) {
		for _, body := range []string{"hello\r\n", "", strings.Repeat("0123456789", 200_000)} {
			p.servePage(textPage(0, body))
			p.expect(http.StatusOK, body)
		}
	}},
	{"CharsetIsUntouched", func(p *fetcherProbe) {
		p.servePage(Page{Header: http.Header{"Content-Type": {"text/plain; charset=windows-1251"}}, Body: "\xc4\xe0"})
		p.expect(http.StatusOK, "\xc4\xe0")
	}},
	{"HeaderArrives", func(p *fetcherProbe) {
		page := textPage(0, "hello")
		page.Header.Set("ETag", `"1"`)
		p.servePage(page)
		header := p.expect(http.StatusOK, "hello").Header
		p.holds("Content-Type", []byte(header.Get("Content-Type")), "text/plain")
		p.holds("ETag", []byte(header.Get("ETag")), `"1"`)
	}},
	{"MissingPageIsAResponse", func(p *fetcherProbe) {
		p.serve(Site{})
		p.equal("the status", p.get(p.request(fetcherPath)).Status, http.StatusNotFound)
	}},
	{"AnyStatusIsAResponse", func(p *fetcherProbe) {
		for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests, http.StatusInternalServerError} {
			p.servePage(textPage(status, "sorry"))
			p.equal("the status", p.get(p.request(fetcherPath)).Status, status)
		}
	}},
	{"RedirectIsNotFollowed", func(p *fetcherProbe) {
		p.serve(Site{"/dir": {Status: http.StatusMovedPermanently, Redirect: "/dir/"}, "/dir/": textPage(0, "hello")})
		r := p.get(p.request("/dir"))
		p.equal("the status", r.Status, http.StatusMovedPermanently)
		p.holds("Location", []byte(strings.TrimPrefix(r.Header.Get("Location"), p.root)), "/dir/")
	}},
	{"FailureIsNotRetried", func(p *fetcherProbe) {
		p.servePage(Sequence(textPage(http.StatusServiceUnavailable, "sorry"), textPage(0, "hello")))
		p.equal("the first status", p.get(p.request(fetcherPath)).Status, http.StatusServiceUnavailable)
		p.expect(http.StatusOK, "hello")
	}},
	{"DoneContextIsItsError", func(p *fetcherProbe) {
		p.servePage(textPage(0, "hello"))
		ctx, cancel := context.WithCancel(p.Context())
		cancel()
		p.fails(ctx, p.request(fetcherPath), context.Canceled)
	}},
	{"DoneContextEndsAWait", func(p *fetcherProbe) {
		page := textPage(0, "too late")
		page.Delay = fetcherPatience
		p.servePage(page)
		start := time.Now()
		ctx, cancel := context.WithTimeout(p.Context(), 100*time.Millisecond)
		defer cancel()
		p.fails(ctx, p.request(fetcherPath), context.DeadlineExceeded)
		if time.Since(start) >= fetcherPatience {
			p.Fatal("Fetch waited for the answer after its context was done")
		}
	}},
	{"MaxBytesIsExact", func(p *fetcherProbe) {
		p.servePage(textPage(0, strings.Repeat("x", 1024)))
		p.limitIs(1024)
	}},
	{"ContentEncodingIsRemoved", func(p *fetcherProbe) {
		body := strings.Repeat("x", 1024)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write([]byte(body))
		p.must("gzip", errors.Join(err, w.Close()))
		page := textPage(0, packed.String())
		page.Header.Set("Content-Encoding", "gzip")
		p.servePage(page)
		p.needsNetwork()
		p.expect(http.StatusOK, body)
		p.limitIs(1024)
	}},
	{"PublicOnlyRefusesLoopback", func(p *fetcherProbe) {
		p.servePage(textPage(0, "private"))
		p.needsNetwork()
		p.expect(http.StatusOK, "private") // leaves a connection that must not be used again
		req := p.request(fetcherPath)
		req.PublicOnly = true
		p.fails(p.Context(), req, crawler.ErrPrivateAddress)
	}},
	{"RequestIsLeftAlone", func(p *fetcherProbe) {
		p.servePage(textPage(0, "hello"))
		req := p.request(fetcherPath)
		p.get(req)
		if want := p.request(fetcherPath); !reflect.DeepEqual(req, want) {
			p.Fatalf("after Fetch the request is %+v, want %+v", req, want)
		}
	}},
	{"ResponseBelongsToCaller", func(p *fetcherProbe) {
		p.serve(Site{fetcherPath: textPage(0, "hello"), "/other.txt": textPage(0, "other")})
		first := p.expect(http.StatusOK, "hello")
		contentType := first.Header.Get("Content-Type")
		p.get(p.request("/other.txt"))
		p.holds("the first body, after another Fetch,", first.Body, "hello")
		scribble(first)
		p.holds("Content-Type", []byte(p.expect(http.StatusOK, "hello").Header.Get("Content-Type")), contentType)
	}},
	{"ConcurrentCallsGetTheirOwnPages", func(p *fetcherProbe) {
		site := Site{}
		for i := range 8 {
			path := fmt.Sprintf("/%d.txt", i)
			site[path] = textPage(0, path)
		}
		p.serve(site)
		var g errgroup.Group
		for path := range site {
			g.Go(func() error {
				r, err := p.fetcher.Fetch(p.Context(), p.request(path))
				if err == nil && (r == nil || string(r.Body) != path) {
					err = fmt.Errorf("%s was answered with another page", path)
				}
				return err
			})
		}
		p.must("concurrent calls", g.Wait())
	}},
}

func textPage(status int, body string) Page {
	return Page{Status: status, Header: http.Header{"Content-Type": {"text/plain"}}, Body: body}
}

// A fetcherProbe calls a fetcher, and ends the test if a call fails.
type fetcherProbe struct {
	probe
	open    func(*testing.T, Site) (crawler.Fetcher, string)
	fetcher crawler.Fetcher
	root    string
}

func (p *fetcherProbe) serve(site Site) {
	p.fetcher, p.root = p.open(p.T, site)
	p.root = strings.TrimSuffix(p.root, "/")
}

func (p *fetcherProbe) servePage(page Page) { p.serve(Site{fetcherPath: page}) }

func (p *fetcherProbe) needsNetwork() {
	p.Helper()
	u, err := url.Parse(p.root + "/")
	p.must("the site's URL", err)
	if addr, err := netip.ParseAddr(u.Hostname()); u.Hostname() != "localhost" && (err != nil || !addr.IsLoopback()) {
		p.Skip("the site is not served on loopback")
	}
}

func (p *fetcherProbe) request(path string) *crawler.Request {
	return &crawler.Request{URL: p.root + path, Header: http.Header{"User-Agent": {"crawlertest"}}}
}

func (p *fetcherProbe) get(req *crawler.Request) *crawler.Response {
	p.Helper()
	r, err := p.fetcher.Fetch(p.Context(), req)
	p.must("Fetch", err)
	if r == nil {
		p.Fatal("Fetch returned neither a response nor an error")
	}
	r.Status = cmp.Or(r.Status, http.StatusOK)
	return r
}

func (p *fetcherProbe) expect(status int, body string) *crawler.Response {
	p.Helper()
	r := p.get(p.request(fetcherPath))
	p.equal("the status", r.Status, status)
	p.holds("the body", r.Body, body)
	return r
}

func (p *fetcherProbe) fails(ctx context.Context, req *crawler.Request, want error) {
	p.Helper()
	if _, err := p.fetcher.Fetch(ctx, req); !errors.Is(err, want) {
		p.Fatalf("Fetch returned the error %v, want %q", err, want)
	}
}

// limitIs checks that the page needs a MaxBytes of exactly size.
func (p *fetcherProbe) limitIs(size int) {
	p.Helper()
	req := p.request(fetcherPath)
	req.MaxBytes = int64(size)
	p.equal("the length of a body of MaxBytes", len(p.get(req).Body), size)
	req.MaxBytes--
	p.fails(p.Context(), req, crawler.ErrTooLarge)
}
