package warc_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/warc"
)

// readArchive validates an archive, digests included. It returns each response
// as "URL status body", and the text of all the records.
func readArchive(t *testing.T, path string) (responses []string, all string) {
	t.Helper()
	r, err := gowarc.NewWarcFileReader(path, 0, gowarc.WithStrictValidation())
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	awaited := ""
	for next, err := range r.Records() {
		require.NoError(t, err)
		record := next.WarcRecord
		header := record.WarcHeader()
		_, err := record.ValidateDigest()
		require.NoError(t, err)
		require.NotEmpty(t, header.Get(gowarc.WarcBlockDigest))
		raw, err := record.Block().RawBytes()
		require.NoError(t, err)
		block, err := io.ReadAll(raw)
		require.NoError(t, err)
		all += header.String() + string(block)

		switch record.Type() {
		case gowarc.Request:
			require.Empty(t, awaited, "a request has no response")
			awaited = header.Get(gowarc.WarcConcurrentTo)
		case gowarc.Response, gowarc.Revisit:
			require.Equal(t, awaited, header.Get(gowarc.WarcRecordID))
			awaited = ""
			resp, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(block)), nil)
			require.NoError(t, err)
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			responses = append(responses, fmt.Sprintf("%s %d %s", header.Get(gowarc.WarcTargetURI), resp.StatusCode, body))
		}
		require.NoError(t, record.Close())
	}
	require.Empty(t, awaited, "a request has no response")
	return responses, all
}

func archive(t *testing.T, path, seed string, f crawler.Fetcher, opts ...crawler.Option) {
	t.Helper()
	w, err := warc.Open(path)
	require.NoError(t, err)
	r := crawlertest.Crawl(t.Context(), []string{seed}, append(opts,
		crawler.WithFetcher(w.Wrap(f)), crawler.WithHandler(w.Handle), crawler.WithRedirectHandler(w.HandleRedirect))...)
	require.NoError(t, errors.Join(r.Err, w.Close()))
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "crawl.warc.gz") }

func smallSite() crawlertest.Site {
	return crawlertest.Site{
		"/":    {Body: "<a href=old>"},
		"/old": {Status: http.StatusMovedPermanently, Redirect: "/new", Body: "moved"},
		"/new": {Body: "\x00\xff\r\n\r\nWARC/1.1\r\n"},
	}
}

func TestRecordsEveryExchangeOnce(t *testing.T) {
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			path := newPath(t)
			archive(t, path, "http://a/", smallSite(), crawler.WithStrategy(strategy))
			responses, all := readArchive(t, path)
			assert.Equal(t, []string{"http://a/robots.txt 404 ", "http://a/ 200 <a href=old>", "http://a/old 301 moved", "http://a/new 200 \x00\xff\r\n\r\nWARC/1.1\r\n"}, responses)
			assert.Contains(t, all, "GET /old HTTP/1.1\r\n")
			assert.Contains(t, all, "Location: /new\r\n")
			assert.Equal(t, 8, strings.Count(all, "WARC-Payload-Digest: sha256:"))
		})
	}
}

func TestConcurrentCrawl(t *testing.T) {
	path, site := newPath(t), crawlertest.RandomSite{Seed: 1, Pages: 100, Links: 5}
	archive(t, path, site.URL(0), site, crawler.WithRobots(false))
	responses, _ := readArchive(t, path)
	assert.Len(t, responses, site.Pages)
}

func TestFetcherRules(t *testing.T) {
	crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		s, f := httptest.NewServer(site), &crawler.HTTPFetcher{}
		t.Cleanup(s.Close)
		w, err := warc.Open(newPath(t))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, w.Close()) })
		return w.Wrap(f), s.URL
	})
}

func TestCredentialsAreLeftOut(t *testing.T) {
	path := newPath(t)
	site := crawlertest.Site{
		"/":     {Redirect: "http://u:secret@a/home", Body: "see http://u:secret@a/home", Header: http.Header{"Set-Cookie": {"s=secret"}}},
		"/home": {Body: "home", Header: http.Header{"X-Note": {"a\r\nInjected: 1"}}},
	}
	archive(t, path, "http://user:secret@a/", site, crawler.WithHeader("X-Api-Key", "secret"), crawler.WithHeader("Cookie", "c=secret"))
	responses, all := readArchive(t, path)
	assert.Contains(t, responses, "http://a/home 200 home")
	assert.Contains(t, all, "Location: http://a/home\r\n")
	assert.Contains(t, all, "User-Agent: crawler")
	assert.NotContains(t, all, "secret")
	assert.NotContains(t, all, "Authorization")
	assert.NotContains(t, all, "\nInjected")
}

func TestStoredPagesAreArchivedOnce(t *testing.T) {
	store := crawler.WithStore(crawler.NewMemoryStore())
	first, second := newPath(t), newPath(t)
	archive(t, first, "http://a/", smallSite(), store)
	before, _ := readArchive(t, first)

	archive(t, first, "http://a/", crawlertest.Site{}, store)
	after, _ := readArchive(t, first)
	assert.Equal(t, before, after)

	archive(t, second, "http://a/", crawlertest.Site{}, store)
	replayed, _ := readArchive(t, second)
	assert.ElementsMatch(t, []string{before[1], "http://a/old 301 ", before[3]}, replayed)
}

func TestNotModifiedIsARevisit(t *testing.T) {
	site := crawlertest.Site{"/": crawlertest.Sequence(
		crawlertest.Page{Body: "page", Header: http.Header{"Etag": {`"1"`}}},
		crawlertest.Page{Status: http.StatusNotModified},
	)}
	opts := []crawler.Option{crawler.WithStore(crawler.NewMemoryStore()), crawler.WithMaxAge(0), crawler.WithRobots(false)}
	archive(t, newPath(t), "http://a/", site, opts...)
	path := newPath(t)
	archive(t, path, "http://a/", site, opts...)
	responses, all := readArchive(t, path)
	assert.Equal(t, []string{"http://a/ 304 ", "http://a/ 200 page"}, responses)
	assert.Contains(t, all, "revisit/server-not-modified")
}

func addPage(t *testing.T, path, url string) []byte {
	t.Helper()
	w, err := warc.Open(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Handle(t.Context(), &crawler.Page{URL: url}), w.Close()))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestOpenMendsAWriteThatWasCutShort(t *testing.T) {
	path := newPath(t)
	kept := len(addPage(t, path, "http://a/kept"))
	whole := addPage(t, path, "http://a/torn")
	cuts := []int{kept + 1, kept + 2, kept + 10, len(whole) - 9, len(whole) - 8, len(whole) - 1}
	for cut := kept; cut < len(whole); cut++ {
		if cut%97 == 0 || bytes.HasPrefix(whole[cut:], []byte("\x1f\x8b\x08")) { // also between two records
			cuts = append(cuts, cut)
		}
	}
	for _, cut := range cuts {
		require.NoError(t, os.WriteFile(path, whole[:cut], 0o666))
		addPage(t, path, "http://a/next")
		responses, _ := readArchive(t, path)
		require.Equal(t, []string{"http://a/kept 200 ", "http://a/next 200 "}, responses, "cut at %d of %d", cut, len(whole))
	}
}

func TestOpenLeavesOtherFilesAlone(t *testing.T) {
	compress := func(s string) []byte {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, err := io.WriteString(w, s)
		require.NoError(t, errors.Join(err, w.Close()))
		return b.Bytes()
	}
	ours := newPath(t)
	end := len(addPage(t, ours, "http://a/1"))
	damaged := addPage(t, ours, "http://a/2")
	damaged[end-5] ^= 0xff // in a checksum

	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"text":       {[]byte("notes"), "not an archive"},
		"gzip":       {compress("notes"), "not an archive"},
		"cut gzip":   {compress("notes")[:12], "not an archive"},
		"other WARC": {compress("WARC/1.1\r\nWARC-Type: warcinfo\r\n\r\nsoftware: other\r\n"), "not an archive"},
		"damaged":    {damaged, "damaged after byte"},
	} {
		path := newPath(t)
		require.NoError(t, os.WriteFile(path, c.data, 0o666))
		_, err := warc.Open(path)
		require.ErrorContains(t, err, c.want, name)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, c.data, after, name)
	}
	_, err := warc.Open(t.TempDir())
	assert.ErrorContains(t, err, "not a regular file")
}

func TestOneWriterAtATime(t *testing.T) {
	path := newPath(t)
	w, err := warc.Open(path)
	require.NoError(t, err)
	_, err = warc.Open(path)
	require.ErrorContains(t, err, "in use")
	require.NoError(t, w.Close())

	r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithFetcher(w.Wrap(smallSite())), crawler.WithHandler(w.Handle))
	require.ErrorContains(t, r.Err, "warc: the archive is closed")
	assert.Zero(t, r.Stats.Failed+r.Stats.Read, "the page must not count as done")
}
