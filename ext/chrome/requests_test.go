package chrome_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/internal/testenv"
)

// slowMachine is a timeout that a test's pages meet even on a busy machine.
const slowMachine = 3 * time.Minute

var unavailable = crawlertest.Page{Status: http.StatusServiceUnavailable}

func TestScriptsAndStyleSheetsAreDownloadedOnce(t *testing.T) {
	f := start(t, chrome.Options{WaitFor: "#done"})
	site := crawlertest.Site{
		"/app.js":   typed("text/javascript", `fetch("/data").then(r => r.text()).then(id => document.body.id = id)`),
		"/app.css":  typed("text/css", `p { margin: 0 }`),
		"/data":     {Header: http.Header{"Cache-Control": {"max-age=1000"}}, Body: "done"},
		"/next.js":  text("unused"),
		"/page/one": html(`<link rel=prefetch href=/next.js><link rel=stylesheet href=/app.css><body><script src=/app.js></script>`),
	}
	site["/page/two"] = site["/page/one"]
	s := serve(t, site)
	get(t, f, s.URL+"/page/one")
	get(t, f, s.URL+"/page/two")
	assert.Equal(t, 1, s.count("GET /app.js"))
	assert.Equal(t, 1, s.count("GET /app.css"))
	assert.Equal(t, 2, s.count("GET /data"))
	assert.Zero(t, s.count("GET /next.js"))
	size := len(site["/app.js"].Body) + len(site["/app.css"].Body) + 2*len("done")
	assert.Equal(t, chrome.Stats{Rendered: 2, Bytes: int64(size)}, f.Stats())
}

func TestACopyServesOnlyTheSameCredentials(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	site := crawlertest.Site{
		"http://example.com/":      html(`<body><script src=/me.js></script>`),
		"http://example.com/login": {Header: http.Header{"Set-Cookie": {"user=bob"}, "Content-Type": {"text/plain"}}},
		"http://example.com/me.js": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
			return typed("text/javascript", fmt.Sprintf(`document.write("<p id=done>%s|%s</p>")`, req.Header.Get("X-Key"), req.Header.Get("Cookie")))
		}),
	}
	f := start(t, chrome.Options{HTTP: crawlertest.Serve(t, site), WaitFor: "#done"})
	// as returns who the script says that we are, and whether it was downloaded.
	as := func(key string, publicOnly bool) string {
		before := f.Stats().Bytes
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: "http://example.com/", Header: http.Header{"X-Key": {key}}, PublicOnly: publicOnly})
		require.NoError(t, err)
		return fmt.Sprint(selectText(t, resp, "#done"), " ", f.Stats().Bytes > before)
	}
	assert.Equal(t, "a| true", as("a", false))
	assert.Equal(t, "b| true", as("b", false))
	assert.Equal(t, "a| false", as("a", false))
	assert.Equal(t, "a| true", as("a", true))
	get(t, f, "http://example.com/login")
	assert.Equal(t, "a|user=bob true", as("a", false))
}

func TestAFailedRequestForContentCostsARetry(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{})
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			s := serve(t, crawlertest.Site{
				"/":       html(`<a href=/broken></a><script src=/app.js></script>`),
				"/app.js": crawlertest.Sequence(unavailable, typed("text/javascript", `document.write("<a href=/leaf></a>")`)),
				"/leaf":   text("leaf"),
				"/broken": script(`return (await fetch("/api")).text()`),
				"/api":    unavailable,
			})
			r := crawlertest.Crawl(t.Context(), []string{s.URL}, crawler.WithFetcher(f), crawler.WithStrategy(strategy),
				crawler.WithRetries(1), crawler.WithTimeout(slowMachine))
			require.NoError(t, r.Err)
			assert.Equal(t, []string{s.URL + "/", s.URL + "/leaf"}, r.URLs())
			failed := crawlertest.Events[*crawler.Error](r)
			require.Len(t, failed, 1)
			assert.Equal(t, s.URL+"/broken", failed[0].URL)
			assert.ErrorContains(t, failed[0], s.URL+"/api failed: status 503")
		})
	}
}

func TestWhichFailuresCount(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	asks := func(url string) crawlertest.Page { return script(`await fetch("` + url + `")`) }
	web := crawlertest.Serve(t, crawlertest.Site{
		"http://example.com/down":      unavailable,
		"http://api.example.com/down":  {Status: http.StatusTooManyRequests},
		"http://example.org/down":      unavailable,
		"http://example.com/cut":       {Err: io.ErrUnexpectedEOF},
		"http://example.com/flaky":     crawlertest.Sequence(unavailable, text("")),
		"http://example.com/own":       asks("/down"),
		"http://example.com/sibling":   asks("http://api.example.com/down"),
		"http://example.com/network":   asks("/cut"),
		"http://example.com/leaves":    script(`await fetch("/down"); location = "/sorry"`),
		"http://example.com/elsewhere": asks("http://example.org/down"),
		"http://example.com/final":     asks("/missing"),
		"http://example.com/style":     html(`<link rel=stylesheet href=/down>`),
		"http://example.com/mends":     script(`await fetch("/flaky"); await fetch("/flaky")`),
	})
	f := start(t, chrome.Options{HTTP: web})
	for _, path := range []string{"own", "sibling", "network", "leaves"} {
		_, err := f.Fetch(t.Context(), &crawler.Request{URL: "http://example.com/" + path})
		assert.ErrorIs(t, err, crawler.ErrTransient, path)
		assert.ErrorContains(t, err, "the page's request for http://", path)
	}
	assert.Zero(t, f.Stats().Rendered)
	for _, path := range []string{"elsewhere", "final", "style", "mends"} {
		_, err := f.Fetch(t.Context(), &crawler.Request{URL: "http://example.com/" + path})
		assert.NoError(t, err, path)
	}
	get(t, start(t, chrome.Options{HTTP: web, WaitFor: "#done"}), "http://example.com/own") // A page that matches is good.
}

// badCertificateFor is a transport on which the request for one path meets a bad certificate.
type badCertificateFor string

func (path badCertificateFor) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path == string(path) {
		return nil, &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}
	}
	return http.DefaultTransport.RoundTrip(req)
}

func TestAnyNetworkErrorMayPassOnTheHostThatGaveThePage(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	s := serve(t, crawlertest.Site{"/": script(`await fetch("/api")`)})
	web := &crawler.HTTPFetcher{Client: &http.Client{Transport: badCertificateFor("/api")}}
	_, err := start(t, chrome.Options{HTTP: web}).Fetch(t.Context(), &crawler.Request{URL: s.URL})
	require.ErrorIs(t, err, crawler.ErrTransient)
	assert.ErrorContains(t, err, s.URL+"/api failed: bad certificate")
}

func TestAPageThatIsTakenWithoutSomeContentGetsAWarning(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	api := serve(t, crawlertest.Site{"/": text("data")})
	s := serve(t, crawlertest.Site{
		"/large":   html(`<script src=/big.js></script>`),
		"/big.js":  typed("text/javascript", strings.Repeat(";", 2000)),
		"/private": script(`await fetch("` + api.URL + `")`),
		"/posts":   script(`await fetch("/down", {method: "POST"})`),
		"/down":    unavailable,
		"/form":    html(`<form method=post></form><script>document.forms[0].submit()</script>`),
	})
	for path, want := range map[string]struct{ kind, cause string }{
		"/large":   {"request-failed", s.URL + "/big.js"},
		"/private": {"request-failed", api.URL},
		"/posts":   {"request-failed", s.URL + "/down failed: status 503"},
		"/form":    {"post-unsent", ""},
	} {
		f, log := startLogged(t, chrome.Options{AllowPost: true})
		for range 2 {
			_, err := f.Fetch(t.Context(), &crawler.Request{URL: s.URL + path, MaxBytes: 1000})
			require.NoError(t, err, path)
		}
		require.Equal(t, []string{want.kind}, log.kinds, path)
		assert.Contains(t, log.messages[0], want.cause)
		assert.Contains(t, log.messages[0], "url="+s.URL+path)
		require.NoError(t, f.Close())
	}
}

func TestPost(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	posts := func(url, body string) crawlertest.Page {
		return script(fmt.Sprintf(`const r = await fetch(%q, {method: "POST", headers: {"Content-Type": "application/json"}, body: %s});
			const answer = await r.text();
			return answer.length > 100 ? answer.length : answer`, url, body))
	}
	site := crawlertest.Site{
		"http://example.com/own":       posts("/echo", `"\u00e9"`),
		"http://example.com/bytes":     posts("/echo", `new Uint8Array([65, 66])`),
		"http://example.com/blob":      posts("/echo", `new Blob(["blob"])`),
		"http://example.com/large":     posts("/echo", `"x".repeat(3e6)`),
		"http://example.com/sibling":   posts("http://api.example.com/echo", `"hi"`),
		"http://example.com/unwilling": posts("http://closed.example.com/echo", `"hi"`),
		"http://example.com/elsewhere": posts("http://example.org/echo", `"hi"`),
		"http://example.com/bounced":   posts("/bounce", `"hi"`),
		"http://example.com/bounce":    {Status: http.StatusTemporaryRedirect, Redirect: "http://example.org/echo"},
		"http://example.com/fails":     posts("/down", `"hi"`),
		"http://example.com/down":      unavailable,
		"http://example.com/put":       script(`await fetch("/echo", {method: "PUT"})`),
	}
	var reached sync.Map
	web := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/echo" {
			site.ServeHTTP(w, r)
			return
		}
		reached.Store(r.Method+" "+r.Host, true)
		if r.Host != "closed.example.com" {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Headers", "*")
		}
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		_, _ = w.Write(body)
	}))
	requests := func() (all []string) {
		for request := range reached.Range {
			all = append(all, request.(string))
		}
		return all
	}
	const refused = "failed: TypeError: Failed to fetch"

	f, log := startLogged(t, chrome.Options{HTTP: web, WaitFor: "#done"})
	for _, path := range []string{"sibling", "own"} {
		assert.Equal(t, refused, selectText(t, get(t, f, "http://example.com/"+path), "#done"))
		assert.Equal(t, []string{"post-refused"}, log.kinds)
	}
	assert.Regexp(t, `^WARN .*POST .* refused`, log.messages[0])
	assert.Empty(t, requests())

	f, log = startLogged(t, chrome.Options{HTTP: web, WaitFor: "#done", AllowPost: true})
	for path, want := range map[string]string{
		"own": "é", "bytes": "AB", "blob": "blob", "large": "3000000", "sibling": "hi", "fails": "",
		"unwilling": refused, "elsewhere": refused, "bounced": refused, "put": refused,
	} {
		assert.Equal(t, want, selectText(t, get(t, f, "http://example.com/"+path), "#done"), path)
	}
	assert.ElementsMatch(t, []string{"POST example.com", "OPTIONS api.example.com", "POST api.example.com", "OPTIONS closed.example.com"}, requests())
	assert.Equal(t, []string{"post-unsent"}, log.kinds)
}

func TestScrolling(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	// feed is a page that asks for another screenful when it is at its end, up to a limit.
	feed := func(limit, trigger string) crawlertest.Page {
		return html(`<style>html { scroll-behavior: smooth } p { height: 1500px }</style><p>first</p><hr><script>
			let loaded = 0, busy = false;
			const end = document.querySelector("hr");
			async function more() {
				if (busy || loaded >= ` + limit + `) return;
				busy = true;
				end.insertAdjacentHTML("beforebegin", await (await fetch("/more")).text());
				loaded++;
				busy = false;
			}` + trigger + `</script>`)
	}
	const observer = `; new IntersectionObserver(([e]) => e.isIntersecting && more()).observe(end)`
	s := serve(t, crawlertest.Site{
		"/more":     text("<p>more</p>"),
		"/observes": feed("3", observer),
		"/listens":  feed("3", `; onscroll = more`),
		"/endless":  feed("Infinity", observer),
	})
	for _, waitFor := range []string{"", "p"} {
		f, log := startLogged(t, chrome.Options{WaitFor: waitFor})
		for _, path := range []string{"/observes", "/listens"} {
			assert.Equal(t, 3, strings.Count(string(get(t, f, s.URL+path).Body), "<p>more"), path)
		}
		assert.Empty(t, log.kinds)
		assert.Less(t, strings.Count(string(get(t, f, s.URL+"/endless").Body), "<p>more"), 55)
		assert.Equal(t, []string{"still-growing"}, log.kinds)
	}
}

func TestScrollingDoesNotWaitForAPageThatPolls(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	s := serve(t, crawlertest.Site{"/": html(`<p style="height: 5000px"><script>
		setInterval(() => fetch("/poll"), 250);
		onscroll = () => setTimeout(() => document.body.append("too " + "late"), 9000)</script>`)})
	f := start(t, chrome.Options{WaitFor: "p"})
	assert.NotContains(t, string(get(t, f, s.URL).Body), "too late")
}

func TestTooManyRequestsGetAWarning(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	s := serve(t, crawlertest.Site{"/": script(`
		for (let i = 0; i < 1010; i++) fetch("/put" + i, {method: "PUT"}).catch(() => answered++);
		var answered = 0;
		while (answered < 1000) await new Promise(r => setTimeout(r, 100));
		await new Promise(r => setTimeout(r, 500))`)})
	f, log := startLogged(t, chrome.Options{WaitFor: "#done"})
	get(t, f, s.URL)
	assert.Equal(t, []string{"too-many-requests"}, log.kinds)
}
