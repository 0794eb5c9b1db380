package warc_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/warc"
)

func openReplay(t *testing.T, path string) *warc.Replay {
	t.Helper()
	replay, err := warc.OpenReplay(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, replay.Close()) })
	return replay
}

func TestReplayGivesTheCrawlAgainAfterA304(t *testing.T) {
	path, store, seeds := filepath.Join(t.TempDir(), "a.warc.gz"), crawler.NewMemoryStore(), []string{"https://a.test/"}
	site := crawlertest.Site{
		"/robots.txt": {Body: "User-agent: *\nDisallow: /no"},
		"/":           {Links: []string{"/old", "/no", "/gone"}},
		"/old":        {Redirect: "/new"},
		"/new":        crawlertest.Sequence(crawlertest.Page{Body: "news", Header: http.Header{"Etag": {`"1"`}}}, crawlertest.Page{Status: 304}),
	}
	var live crawler.Stats
	for range 2 {
		w, err := warc.Open(path)
		require.NoError(t, err)
		r := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(w.Wrap(site)), crawler.WithStore(store), crawler.WithMaxAge(0))
		require.NoError(t, r.Err)
		require.NoError(t, w.Close())
		live = r.Stats
	}
	replay := openReplay(t, path)
	for _, strategy := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		r := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(replay), crawler.WithStrategy(strategy))
		require.NoError(t, r.Err)
		assert.Equal(t, []string{"https://a.test/", "https://a.test/new"}, r.URLs())
		assert.Equal(t, []int{live.Failed, live.Skipped}, []int{r.Stats.Failed, r.Stats.Skipped})
	}
	resp, err := replay.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/new"})
	require.NoError(t, err)
	assert.Equal(t, "200 news", fmt.Sprint(resp.Status, " ", string(resp.Body)))
	_, err = replay.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/new", MaxBytes: 3})
	assert.ErrorIs(t, err, crawler.ErrTooLarge)
	_, err = replay.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/never"})
	assert.ErrorIs(t, err, fs.ErrNotExist)

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = warc.OpenReplay(saveArchive(t, string(whole[:len(whole)-30])))
	assert.ErrorContains(t, err, "no whole WARC record")
}

// plainRecord writes a record as other programs do.
func plainRecord(kind, id, path, fields, block string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:x:%s>\r\nWARC-Date: 2020-01-02T03:04:05Z\r\nWARC-Target-URI: <http://a.test%s>\r\n"+
		"Content-Type: application/http\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n", kind, id, path, fields, len(block), block)
}

func saveArchive(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "other.warc")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func gzipText(t *testing.T, text string) string {
	t.Helper()
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return zipped.String()
}

func TestReplayHasAStoredRedirectsNewTarget(t *testing.T) {
	path := newPath(t)
	for _, to := range []string{"https://a.test/old", "https://a.test/new"} {
		w, err := warc.Open(path)
		require.NoError(t, err)
		require.NoError(t, w.HandleRedirect(t.Context(), &crawler.Redirected{URL: "https://a.test/", To: to, Status: 301}))
		require.NoError(t, w.Close())
	}
	resp, err := openReplay(t, path).Fetch(t.Context(), &crawler.Request{URL: "https://a.test/"})
	require.NoError(t, err)
	assert.Equal(t, "https://a.test/new", resp.Header.Get("Location"))
}

func TestReplayOfLocalFiles(t *testing.T) {
	path, req := newPath(t), &crawler.Request{URL: "file:///a.html"}
	w, err := warc.Open(path)
	require.NoError(t, err)
	_, err = w.Wrap(crawler.FSFetcher(fstest.MapFS{"a.html": {Data: []byte("text")}})).Fetch(t.Context(), req)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	resp, err := openReplay(t, path).Fetch(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "text", string(resp.Body))
}

func TestReplayReadsOtherProgramsArchives(t *testing.T) {
	zipped := gzipText(t, "hello")
	const (
		ok     = "HTTP/1.1 200 OK\r\n"
		same   = "WARC-Profile: http://netpreserve.org/warc/1.0/revisits/identical-payload-digest\r\n"
		digest = "WARC-Payload-Digest: sha1:VL2MMHO4YXUKFWV63YHTWSBM3GXKSQ2N\r\n"
	)
	chunked := fmt.Sprintf("%sContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", ok, len(zipped), zipped)
	archive := plainRecord("response", "1", "/a", digest, chunked) +
		plainRecord("revisit", "2", "/id", same+"WARC-Refers-To: <urn:x:1>\r\n", "") +
		plainRecord("revisit", "3", "/digest", same+digest, ok+"X-Later: yes\r\n\r\n") +
		plainRecord("revisit", "4", "/date", same+"WARC-Refers-To-Target-URI: http://a.test/a\r\nWARC-Refers-To-Date: 2020-01-02T03:04:05Z\r\n", ok+"\r\n") +
		plainRecord("revisit", "5", "/orphan", same, ok+"\r\n") +
		plainRecord("response", "6", "/cut", "WARC-Truncated: length\r\n", ok+"\r\nhel") +
		plainRecord("request", "7", "/a", "", "POST /a HTTP/1.1\r\n\r\n") +
		plainRecord("response", "8", "/a", "WARC-Concurrent-To: <urn:x:7>\r\n", ok+"\r\nposted")
	replay := openReplay(t, saveArchive(t, archive))
	for _, path := range []string{"/a", "/id", "/digest", "/date"} {
		resp, err := replay.Fetch(t.Context(), &crawler.Request{URL: "http://a.test" + path})
		require.NoError(t, err, path)
		assert.Equal(t, "hello", string(resp.Body), path)
		assert.Equal(t, path == "/digest", resp.Header.Get("X-Later") == "yes", path)
		assert.Equal(t, 2020, resp.FetchedAt.Year())
	}
	for path, want := range map[string]string{"/orphan": "only a revisit", "/cut": "only a part"} {
		_, err := replay.Fetch(t.Context(), &crawler.Request{URL: "http://a.test" + path})
		assert.ErrorContains(t, err, want)
	}
	for _, bad := range []string{"", "hello\n", gzipText(t, archive), strings.TrimSuffix(archive, "ted\r\n\r\n")} {
		_, err := warc.OpenReplay(saveArchive(t, bad))
		assert.ErrorContains(t, err, "no whole WARC record", "%.20q", bad)
	}
}
