package cookies_test

import (
	"context"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// A step is a URL, the Cookie header that it must get, and the cookies that it sets.
type step struct {
	url, want string
	set       []string
}

// tour returns steps that a client takes in order. Each group has a site of its own.
func tour() []step {
	return []step{
		{"http://values.test/1", "", []string{
			`prefs={"ok":1}`, `cart[id]=7`, `seen=1,2`, `words=a b`, `quoted="a b"`, `half="a`, `slash=a\b`, `utf8=café`,
			`empty=`, ` padded = x ; Path=/`, `equals=a=b`, `two words=1`, `nameless`, "huge=" + strings.Repeat("x", 4093),
		}},
		{"http://values.test/2", `prefs={"ok":1}; cart[id]=7; seen=1,2; words=a b; quoted="a b"; half="a; slash=a\b; utf8=café; ` +
			`empty=; padded=x; equals=a=b; two words=1; nameless`, nil},

		{"http://dates.test/1", "", []string{"a=1", "b=1", "c=1", "d=1", "e=1", "f=1", "g=1", "h=1", "i=1", "j=1", "k=1"}},
		{"http://dates.test/2", "a=1; b=1; c=1; d=1; e=1; f=1; g=1; h=1; i=1; j=1; k=1", []string{
			"a=; expires=Thu, 01-Jan-1970 00:00:01 GMT", "b=; Expires=Thursday, 01-Jan-70 00:00:00 GMT",
			"c=; expires=Thu Jan  1 00:00:00 1970", "d=; EXPIRES=1 january 1999 0:0:0 +0000", "e=; Max-Age=0", "f=; Max-Age=-1",
			"g=2; expires=never", "h=2; Max-Age=60; expires=Thu, 01 Jan 1970 00:00:00 GMT", "i=2; Max-Age=99999999999999999999",
			"j=2; expires=01-Jan-1970", "k=; expires=Mon, 01 Jan 0001 00:00:00 GMT",
		}},
		{"http://dates.test/3", "g=2; h=2; i=2; j=2", nil},

		{"http://paths.test/a/b", "", []string{"root=1; Path=/", "here=1", "deep=1; Path=/a/b/", "odd=1; Path=a", "root=2; Path=/a"}},
		{"http://paths.test/a/b/c", "deep=1; here=1; odd=1; root=2; root=1", nil},
		{"http://paths.test/ab", "root=1", nil},

		{"http://www.domains.test/1", "", []string{
			"host=1", "site=1; Domain=.DOMAINS.test", "suffix=1; Domain=test", "other=1; Domain=other.test", "below=1; Domain=a.www.domains.test",
			"secure=1; Secure", "__Secure-a=1", "__Host-a=1; Path=/",
		}},
		{"http://www.domains.test/2", "host=1; site=1", nil},
		{"http://a.www.domains.test/", "site=1", nil},
		{"http://other.test/", "", nil},

		{"http://order.test/1", "", []string{"a=1", "b=1", "c=1"}},
		{"http://order.test/2", "a=1; b=1; c=1", []string{"a=2", "b=1"}},
		{"http://order.test/3", "b=1; c=1; a=2", nil},
	}
}

// serveTour starts a proxy that plays every site, and sends the client from each
// step to the next. check compares the headers that it got with the right ones.
func serveTour(t *testing.T, steps []step) (proxy string, check func()) {
	var got sync.Map
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		for i, step := range steps {
			if step.url == req.URL.String() {
				got.Store(step.url, req.Header.Get("Cookie"))
				w.Header()["Set-Cookie"] = step.set
				if i+1 < len(steps) {
					http.Redirect(w, req, steps[i+1].url, http.StatusFound)
				}
				return
			}
		}
		http.NotFound(w, req)
	}))
	t.Cleanup(s.Close)
	return s.URL, func() {
		for _, step := range steps {
			header, _ := got.Load(step.url)
			assert.Equal(t, step.want, header, step.url)
		}
	}
}

func fetchTour(t *testing.T, jar http.CookieJar, steps []step) {
	proxy, check := serveTour(t, steps)
	f := &crawler.HTTPFetcher{Proxy: mustParse(t, proxy), Client: &http.Client{Jar: jar}}
	defer f.CloseIdleConnections()
	for _, step := range steps {
		_, err := f.Fetch(t.Context(), &crawler.Request{URL: step.url})
		require.NoError(t, err)
	}
	check()
}

func TestCookiesGoBackAsTheyWereSet(t *testing.T) { fetchTour(t, nil, tour()) }

func TestCallersJarGetsTheSameValuesAndDates(t *testing.T) {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	jar.SetCookies(mustParse(t, "http://own.test/"), []*http.Cookie{{Name: "a", Value: "1; b=2\r\n"}})
	fetchTour(t, jar, append(tour()[:5], step{url: "http://own.test/", want: "a=1 b=2"}))
}

// This test shows that the headers that tour expects are those of a browser.
func TestChromiumTakesTheSameTour(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		require.Empty(t, os.Getenv("CRAWLER_REQUIRE_TOOLS"), err)
		t.Skip(err)
	}
	proxy, check := serveTour(t, tour())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--user-data-dir="+t.TempDir(), "--proxy-server="+proxy, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable", "--dump-dom", tour()[0].url).CombinedOutput()
	require.NoError(t, err, "%s", out)
	check()
}
