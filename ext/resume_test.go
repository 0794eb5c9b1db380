// The tests here put the extensions together, as the command does.
package ext_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/ext/mirror"
	"github.com/crawler/crawler/ext/warc"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

func crawlWithEverything(t *testing.T, dir, seed string) {
	state, err := diskfrontier.Open(filepath.Join(dir, "state"))
	require.NoError(t, err)
	store, err := crawler.OpenDirStore(dir)
	require.NoError(t, err)
	archive, err := warc.Open(filepath.Join(dir, "crawl.warc.gz"))
	require.NoError(t, err)
	site, err := mirror.Open(dir)
	require.NoError(t, err)
	text, err := markdown.Open(dir, markdown.Options{})
	require.NoError(t, err)

	state.SyncFirst(func() error { return errors.Join(store.Sync(), archive.Sync(), site.Sync(), text.Sync()) })

	c, err := crawler.New(crawler.WithFrontier(state), crawler.WithStore(store), crawler.WithAssets(true),
		crawler.WithFetcher(archive.Wrap(&crawler.HTTPFetcher{})),
		crawler.WithHandler(archive.Handle), crawler.WithHandler(site.Handle), crawler.WithHandler(text.Handle),
		crawler.WithRedirectHandler(archive.HandleRedirect), crawler.WithRedirectHandler(site.HandleRedirect))
	require.NoError(t, err)
	err = c.Run(t.Context(), seed)
	require.NoError(t, errors.Join(err, state.Close(), site.Close(), text.Close(), archive.Close(), store.Close()))
}

func TestKilledCrawlComesOutWhole(t *testing.T) {
	if dir := os.Getenv("EXT_TEST_DIR"); dir != "" {
		crawlWithEverything(t, dir, os.Getenv("EXT_TEST_SEED"))
		return
	}
	const pages, killAt = 20, 12
	firstRun, kill := context.WithCancel(t.Context())
	defer kill()
	var homeRequests int
	var mu sync.Mutex
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/p%d", &n); err != nil {
			if r.URL.Path == "/second" {
				http.Redirect(w, r, "/p1", http.StatusFound)
			} else {
				http.NotFound(w, r)
			}
			return
		}
		if n == killAt && firstRun.Err() == nil {
			kill()
			<-r.Context().Done()
			return
		}
		next := fmt.Sprintf("/p%d", (n+1)%pages)
		if n == 0 {
			mu.Lock()
			homeRequests++
			mu.Unlock()
			next = "/second"
		}
		_, err := fmt.Fprintf(w, "<html><p>page %d.</p><a href=%s>next</a>", n, next)
		assert.NoError(t, err)
	}))
	defer s.Close()

	dir := t.TempDir()
	child := exec.CommandContext(firstRun, os.Args[0], "-test.run=^TestKilledCrawlComesOutWhole$")
	child.Env = append(os.Environ(), "EXT_TEST_DIR="+dir, "EXT_TEST_SEED="+s.URL+"/p0")
	out, err := child.CombinedOutput()
	require.Error(t, err)
	require.Error(t, firstRun.Err(), "the first run ended by itself: %s", out)
	crawlWithEverything(t, dir, s.URL+"/p0")
	mu.Lock()
	assert.Equal(t, 1, homeRequests)
	mu.Unlock()

	host := filepath.Join(dir, strings.ReplaceAll(s.Listener.Addr().String(), ":", "_"))
	starts, err := filepath.Glob(filepath.Join(host, "p0-*.html"))
	require.NoError(t, err)
	require.Len(t, starts, 1)
	want := []string{s.URL + "/robots.txt", s.URL + "/second"}
	file := starts[0]
	for n := range pages {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Contains(t, string(body), fmt.Sprintf("page %d.", n))
		next, err := (&crawler.Page{Response: crawler.Response{Body: body}}).Select("a")
		require.NoError(t, err)
		file = filepath.Join(host, next.First().Attr("href"))
		assert.FileExists(t, filepath.Join(host, fmt.Sprintf("p%d.md", n)))
		want = append(want, fmt.Sprintf("%s/p%d", s.URL, n))
	}
	assert.Equal(t, starts[0], file)

	reader, err := gowarc.NewWarcFileReader(filepath.Join(dir, "crawl.warc.gz"), 0, gowarc.WithStrictValidation())
	require.NoError(t, err)
	var archived []string
	for record, err := range reader.Records() {
		require.NoError(t, err)
		if record.WarcRecord.Type() == gowarc.Response {
			archived = append(archived, record.WarcRecord.WarcHeader().Get(gowarc.WarcTargetURI))
		}
		require.NoError(t, record.WarcRecord.Close())
	}
	require.NoError(t, reader.Close())
	assert.Subset(t, archived, want)
}

func TestNotModifiedPageKeepsItsFileTimes(t *testing.T) {
	dir, then := t.TempDir(), time.Unix(1e9, 0)
	store, err := crawler.OpenDirStore(dir)
	require.NoError(t, err)
	text, err := markdown.Open(dir, markdown.Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, errors.Join(text.Close(), store.Close())) }()
	site := crawlertest.Site{"/": crawlertest.Sequence(
		crawlertest.Page{Body: "<p>one", Header: http.Header{"Etag": {`"1"`}}},
		crawlertest.Page{Status: http.StatusNotModified},
		crawlertest.Page{Body: "<p>two"},
	)}
	for run, wantKept := range []bool{false, true, false} {
		r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithFetcher(site),
			crawler.WithStore(store), crawler.WithMaxAge(0), crawler.WithHandler(text.Handle))
		require.NoError(t, r.Err)
		for _, file := range []string{filepath.Join(dir, "a/index.html"), filepath.Join(dir, "a/index.md")} {
			info, err := os.Stat(file)
			require.NoError(t, err)
			assert.Equal(t, wantKept, info.ModTime().Equal(then), "%s in run %d", file, run)
			require.NoError(t, os.Chtimes(file, then, then))
		}
	}
}
