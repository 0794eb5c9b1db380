package warc_test

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"testing"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/warc"
)

// with opens an archive for the time of use.
func with(t *testing.T, path string, use func(*warc.Writer)) {
	t.Helper()
	w, err := warc.Open(path)
	require.NoError(t, err)
	use(w)
	require.NoError(t, w.Close())
}

func fetch(t *testing.T, f crawler.Fetcher, req crawler.Request) *crawler.Response {
	t.Helper()
	resp, err := f.Fetch(t.Context(), &req)
	require.NoError(t, err)
	return resp
}

func TestWrapKeepsTheExtraRules(t *testing.T) {
	crawlertest.TestFetcherExtras(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		w, err := warc.Open(newPath(t))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, w.Close()) })
		t.Cleanup(func() { assert.False(t, t.Skipped(), "it has both extras") })
		return w.Wrap(site), "http://a"
	})
}

func TestPostIsArchivedWithoutItsBodyAndNeverAsAGet(t *testing.T) {
	path, tagged := newPath(t), http.Header{"Etag": {`"1"`}}
	site := crawlertest.Site{"/": {Body: "welcome", Header: tagged}, "/login": {Status: 303, Redirect: "/"}}
	with(t, path, func(w *warc.Writer) {
		resp := fetch(t, w.Wrap(site), crawler.Request{URL: "http://a/", Method: "POST", Body: []byte("pw=hunter2")})
		require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "http://a/", Response: *resp}))
		fetch(t, w.Wrap(site), crawler.Request{URL: "http://a/login", Method: "POST", Body: []byte("pw=hunter2")})
		require.NoError(t, w.HandleRedirect(t.Context(), &crawler.Redirected{URL: "http://a/login", To: "http://a/", Status: 303}))
	})
	responses, all := readArchive(t, path)
	assert.Equal(t, []string{"http://a/ 200 welcome", "http://a/login 303 "}, responses)
	assert.Contains(t, all, "POST /login HTTP/1.1")
	assert.Contains(t, all, "WARC-Truncated")
	assert.NotContains(t, all, "hunter2")
	records := recordsOf(t, path)
	assert.Equal(t, records[gowarc.Request][0].Get(gowarc.WarcRecordID), records[gowarc.Response][0].Get(gowarc.WarcConcurrentTo), "pywb would take it for a GET")

	replay := openReplay(t, path)
	for _, url := range []string{"http://a/", "http://a/login"} {
		_, err := replay.Fetch(t.Context(), &crawler.Request{URL: url})
		require.ErrorIs(t, err, fs.ErrNotExist)
	}

	// In a later run, the answer to the POST must not stand in for the stored page.
	with(t, path, func(w *warc.Writer) {
		fetch(t, w.Wrap(crawlertest.Site{"/": {Status: 304}}), crawler.Request{URL: "http://a/", Header: http.Header{"If-None-Match": {`"1"`}}})
		require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "http://a/", Response: crawler.Response{Body: []byte("welcome")}}))
	})
	responses, all = readArchive(t, path)
	assert.Equal(t, []string{"http://a/ 304 ", "http://a/ 200 welcome"}, responses[2:])
	assert.NotContains(t, all, "WARC-Refers-To")
	_, err := openReplay(t, path).Fetch(t.Context(), &crawler.Request{URL: "http://a/", Method: "POST"})
	require.ErrorContains(t, err, "only GET")
}

func TestTakenBodyAndUnconfirmedMethodHaveNoRecord(t *testing.T) {
	path, site := newPath(t), crawlertest.Site{"/": {Body: "whole"}}
	onlyGets := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		return site.Fetch(ctx, &crawler.Request{URL: req.URL})
	})
	take := func(*crawler.Response, io.Reader) (bool, error) { return true, nil }
	with(t, path, func(w *warc.Writer) {
		fetch(t, w.Wrap(site), crawler.Request{URL: "http://taken/", TakeBody: take})
		fetch(t, w.Wrap(onlyGets), crawler.Request{URL: "http://unconfirmed/", Method: "POST"})
		fetch(t, w.Wrap(onlyGets), crawler.Request{URL: "http://downloaded/", TakeBody: take})
	})
	responses, _ := readArchive(t, path)
	assert.Equal(t, []string{"http://downloaded/ 200 whole"}, responses)
}

func TestCrawlWithAFormAFilterAndAStream(t *testing.T) {
	site := crawlertest.Site{
		"/":      {Links: []string{"/a.iso", "/a.csv"}},
		"/a.iso": {Body: "image"}, "/a.csv": {Body: "a,b"},
		"/login": {Status: 303, Redirect: "/home"}, "/home": {Body: "welcome"},
	}
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		path := newPath(t)
		archive(t, path, "http://a/", crawlertest.Serve(t, site), crawler.WithStrategy(strategy), crawler.WithRobots(false),
			crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
				page.Links = append(page.Links, crawler.Link{URL: "http://a/login", Method: "POST", Body: "pw=hunter2"})
				return nil
			}),
			crawler.WithResponseFilter(func(url string, _ http.Header) bool { return url != "http://a/a.iso" }),
			crawler.WithStream(func(url string, _ http.Header) bool { return url == "http://a/a.csv" },
				func(context.Context, *crawler.Page, io.Reader) error { return nil }))
		responses, all := readArchive(t, path)
		assert.Equal(t, []string{"http://a/login 303 ", "http://a/home 200 welcome"}, responses[1:], strategy)
		assert.NotContains(t, all, "GET /login")
		assert.NotContains(t, all, "hunter2")
	}
}

// The first release wrote the fixture, in two crawls. Never write it again.
func TestArchiveOfTheFirstReleaseOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/crawl-v1.warc.gz")
	require.NoError(t, err)
	path := newPath(t)
	require.NoError(t, os.WriteFile(path, data, 0o666))
	before, _ := readArchive(t, path)
	assert.Equal(t, []string{"http://a.test/ 200 news", "http://a.test/ 304 "}, before)
	with(t, path, func(w *warc.Writer) {
		require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "http://a.test/", Response: crawler.Response{Body: []byte("news")}}))
	})
	after, _ := readArchive(t, path)
	assert.Equal(t, before, after, "the archive has that page already")
	assert.Equal(t, "news", string(fetch(t, openReplay(t, path), crawler.Request{URL: "http://a.test/"}).Body))
}
