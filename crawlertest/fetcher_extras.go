package crawlertest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crawler/crawler"
)

// TestFetcherExtras is like [TestFetcher], for the two things that a fetcher may
// leave out: other methods than GET, and [crawler.Request.TakeBody]. Call it too
// if yours has either.
//
// The rules about methods are skipped if the fetcher refuses them with an error and
// sends nothing. Those about TakeBody are skipped if it never calls that function.
func TestFetcherExtras(t *testing.T, open func(t *testing.T, site Site) (f crawler.Fetcher, root string)) {
	t.Helper()
	for _, rule := range extraFetcherRules {
		t.Run(rule.name, func(t *testing.T) { rule.check(&fetcherProbe{probe: probe{t}, open: open}) })
	}
}

var extraFetcherRules = []fetcherRule{
	{"MethodAndBodyArriveOnce", func(p *fetcherProbe) {
		send := p.serveEcho(http.StatusServiceUnavailable)
		for _, method := range []string{http.MethodPost, http.MethodPut} {
			_, arrived := send(method, "q=\x00\xff")
			p.holds("what reached the site", []byte(strings.Join(arrived, ", ")), method+" q=\x00\xff")
		}
	}},
	{"MethodIsConfirmed", func(p *fetcherProbe) {
		for _, status := range []int{http.StatusOK, http.StatusSeeOther, http.StatusNotFound} {
			r, _ := p.serveEcho(status)(http.MethodPost, "q=1")
			p.holds(fmt.Sprintf("Response.Method, with the status %d,", status), []byte(r.Method), http.MethodPost)
		}
	}},
	{"EachBodyHasItsOwnAnswer", func(p *fetcherProbe) {
		send := p.serveEcho(http.StatusOK)
		for _, body := range []string{"q=1", "q=2"} {
			r, _ := send(http.MethodPost, body)
			p.holds("the answer", r.Body, "POST "+body)
		}
		p.expect(http.StatusOK, " ")
	}},
	{"TakenBodyHasNoLimit", func(p *fetcherProbe) {
		want := strings.Repeat("0123456789", 10_000)
		var got []byte
		r, err := p.offered(want, 10, func(head *crawler.Response, body io.Reader) (_ bool, err error) {
			if head.Header.Get("Content-Type") != "text/plain" {
				return false, errors.New("TakeBody was not given the response's header")
			}
			got, err = io.ReadAll(body)
			return true, err
		})
		p.must("Fetch", err)
		p.holds("the body that TakeBody read", got, want)
		p.holds("Response.Body", r.Body, "")
	}},
	{"BodyThatIsNotTakenIsWhole", func(p *fetcherProbe) {
		r, err := p.offered("hello", 0, func(*crawler.Response, io.Reader) (bool, error) { return false, nil })
		p.must("Fetch", err)
		p.holds("the body", r.Body, "hello")
	}},
	{"TakeBodyErrorIsReturned", func(p *fetcherProbe) {
		want := errors.New("the disk is full")
		if _, err := p.offered("hello", 0, func(*crawler.Response, io.Reader) (bool, error) { return false, want }); !errors.Is(err, want) {
			p.Fatalf("Fetch returned the error %v, want %q", err, want)
		}
	}},
	{"FailureIsNotOffered", func(p *fetcherProbe) {
		p.servePage(textPage(http.StatusNotFound, "sorry"))
		req := p.request(fetcherPath)
		req.TakeBody = func(*crawler.Response, io.Reader) (bool, error) {
			return false, errors.New("TakeBody was called for the status 404")
		}
		p.equal("the status", p.get(req).Status, http.StatusNotFound)
	}},
}

// serveEcho serves a page that answers with the method and the body that it got.
// send returns the response, and each request that reached the site for it.
func (p *fetcherProbe) serveEcho(status int) (send func(method, body string) (*crawler.Response, []string)) {
	var (
		mu      sync.Mutex
		arrived []string
	)
	p.servePage(PageFunc(func(req *crawler.Request) Page {
		echo := req.Method + " " + string(req.Body)
		mu.Lock()
		defer mu.Unlock()
		arrived = append(arrived, echo)
		return textPage(status, echo)
	}))
	return func(method, body string) (*crawler.Response, []string) {
		p.Helper()
		req := p.request(fetcherPath)
		req.Method = method
		req.Body = []byte(body)
		r, err := p.fetcher.Fetch(p.Context(), req)
		mu.Lock()
		seen := slices.Clone(arrived)
		arrived = nil
		mu.Unlock()
		if err != nil && len(seen) == 0 {
			p.Skipf("the fetcher refuses %s: %v", method, err)
		}
		p.must("Fetch", err)
		if r == nil {
			p.Fatal("Fetch returned neither a response nor an error")
		}
		return r, seen
	}
}

// offered fetches a page with take as the request's TakeBody.
func (p *fetcherProbe) offered(body string, maxBytes int64, take func(*crawler.Response, io.Reader) (bool, error)) (*crawler.Response, error) {
	p.Helper()
	p.servePage(textPage(0, body))
	calls := 0
	req := p.request(fetcherPath)
	req.MaxBytes = maxBytes
	req.TakeBody = func(head *crawler.Response, body io.Reader) (bool, error) {
		calls++
		return take(head, body)
	}
	r, err := p.fetcher.Fetch(p.Context(), req)
	if calls == 0 {
		p.Skip("the fetcher does not call TakeBody")
	}
	p.equal("the number of calls of TakeBody", calls, 1)
	if r == nil && err == nil {
		p.Fatal("Fetch returned neither a response nor an error")
	}
	return r, err
}
