package crawlertest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// complaints is a test that notes its failures and goes on.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }
func (c *complaints) Fatalf(format string, args ...any) { c.Errorf(format, args...) }

func onlyFile(t *testing.T, dir string) string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, names, 1)
	return names[0]
}

func TestReplayRepeatsTheCrawl(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		dir := filepath.Join(t.TempDir(), "new", "folder")
		live := outcomes(t, crawlertest.Record(t, dir, crawlertest.Serve(t, eventfulSite())), strategy)
		assert.ElementsMatch(t, live, outcomes(t, crawlertest.Replay(t, dir), strategy))
	})
}

func TestReplayRepeatsAnOutage(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		home, down := crawlertest.Page{Links: []string{"/a"}}, crawlertest.Page{Status: 503}
		site := crawlertest.Site{
			"/":  crawlertest.Sequence(home, down, down, home),
			"/a": crawlertest.Sequence(down, down, down, down, crawlertest.Page{}),
		}
		dir := t.TempDir()
		read := func(f crawler.Fetcher) []string {
			return crawlertest.Crawl(t.Context(), []string{"https://a.test"}, strategy, crawler.WithFetcher(f)).URLs()
		}
		assert.Len(t, read(crawlertest.Record(t, dir, site)), 2)
		assert.Len(t, read(crawlertest.Replay(t, dir)), 2)

		// Without its probes, the recording shows a host that works and a page that does not.
		probes, err := filepath.Glob(filepath.Join(dir, "probe-*"))
		require.NoError(t, err)
		require.Len(t, probes, 1)
		require.NoError(t, os.Remove(probes[0]))
		assert.Len(t, read(crawlertest.Replay(t, dir)), 1)
	})
}

func TestReplayedErrorsMeanTheSame(t *testing.T) {
	for _, cause := range []error{
		errors.New("plain"),
		fmt.Errorf("wrapped: %w", crawler.Transient(errors.New("reset"))),
		&httpget.NetworkError{Err: errors.New("no such host"), Permanent: true},
		os.ErrDeadlineExceeded,
		crawler.ErrTooLarge,
		crawler.ErrPrivateAddress,
	} {
		for _, path := range []string{"/", "/robots.txt"} {
			synctest.Test(t, func(t *testing.T) {
				dir, seeds, site := t.TempDir(), []string{"https://a.test/"}, crawlertest.Site{"/": {}}
				site[path] = crawlertest.Page{Err: cause}
				live := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(crawlertest.Record(t, dir, site)))
				replayed := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(crawlertest.Replay(t, dir)))
				assert.Equal(t, live.Stats, replayed.Stats, cause)
				assert.Equal(t, fmt.Sprint(live.Err), fmt.Sprint(replayed.Err))
				for _, sentinel := range []error{crawler.ErrTooLarge, crawler.ErrPrivateAddress} {
					assert.Equal(t, errors.Is(live.Err, sentinel), errors.Is(replayed.Err, sentinel), cause)
				}
			})
		}
	}
}

func TestRecordingFormat(t *testing.T) {
	dir := t.TempDir()
	get(t, crawlertest.Record(t, dir, crawlertest.Site{}), "https://a.test/A?b") // to be replaced
	record := crawlertest.Record(t, dir, crawlertest.Site{"/A?b": crawlertest.Sequence(
		crawlertest.Page{Err: crawler.Transient(errors.New("reset"))},
		crawlertest.Page{Body: "<p>é", Header: http.Header{"Set-Cookie": {"secret=1"}, "X-Name": {"\xe9"}}},
	)})
	req := &crawler.Request{URL: "https://a.test/A?b", Header: http.Header{"Authorization": {"secret"}}}
	_, err := record.Fetch(t.Context(), req)
	require.Error(t, err)
	_, err = record.Fetch(t.Context(), req)
	require.NoError(t, err)

	file := onlyFile(t, dir)
	assert.Equal(t, "a-test-a-b-d631bf3fe0202d7e.json", filepath.Base(file))
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, `{"format": 1, "url": "https://a.test/A?b", "answers": [
		{"error": "reset", "kinds": ["transient"]},
		{"status": 200, "header": {"X-Name": [{"base64": "6Q=="}]}, "body": "<p>é"}]}`, string(data))
	assert.Contains(t, string(data), "<p>é")
}

func TestEveryURLIsRecordedApartAndInside(t *testing.T) {
	dir, site := t.TempDir(), crawlertest.Site{}
	long := strings.Repeat("x", 400)
	for _, path := range []string{"n", "N", "n/", "n?", "../../up", `..\up`, "con", long + "1", long + "2"} {
		site["https://a.test/"+path] = crawlertest.Page{Body: path}
	}
	record, replay := crawlertest.Record(t, dir, site), crawlertest.Replay(t, dir)
	for url := range site {
		get(t, record, url)
	}
	for url, page := range site {
		assert.Equal(t, page.Body, string(get(t, replay, url).Body))
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, len(site))
}

func TestRecordLeavesOutCancelledRequests(t *testing.T) {
	dir := t.TempDir()
	record := crawlertest.Record(t, dir, crawlertest.Site{"/": {Body: "kept"}})
	get(t, record, "https://a.test/")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := crawlertest.Record(t, dir, crawlertest.Site{}).Fetch(ctx, &crawler.Request{URL: "https://a.test/"})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "kept", string(get(t, crawlertest.Replay(t, dir), "https://a.test/").Body))
}

func TestReplayFailsTheTest(t *testing.T) {
	dir := t.TempDir()
	get(t, crawlertest.Record(t, dir, crawlertest.Site{}), "https://a.test/")
	complaint := func(url string) string {
		c := &complaints{TB: t}
		_, err := crawlertest.Replay(c, dir).Fetch(t.Context(), &crawler.Request{URL: url})
		require.Error(t, err)
		return c.text
	}
	assert.Contains(t, complaint("https://a.test/new"), `"https://a.test/new" was not recorded in `+dir)
	for content, want := range map[string]string{
		`{"format": 1, "ur`:                       "unexpected end",
		`{"format": 2, "answers": 7}`:             "format 2",
		`{"format": 3}`:                           "format 3, and this version reads up to 2",
		`{"format": 1, "url": "https://a.test/"}`: "holds no answer",
	} {
		require.NoError(t, os.WriteFile(onlyFile(t, dir), []byte(content), 0o666))
		assert.Contains(t, complaint("https://a.test/"), want)
	}
	require.NoError(t, os.RemoveAll(dir))
	assert.Contains(t, complaint("https://a.test/"), "no recording")
}

func TestRecordFailsTheTestIfItCannotWrite(t *testing.T) {
	c, dir := &complaints{TB: t}, t.TempDir()
	record := crawlertest.Record(c, dir, crawlertest.Site{})
	require.NoError(t, os.Remove(dir))
	get(t, record, "https://a.test/")
	assert.Contains(t, c.text, dir)
}

// Users have recordings like testdata/recording-probe, so it is never written again.
func TestRecordedProbesStillReplay(t *testing.T) {
	replay := crawlertest.Replay(t, "testdata/recording-probe")
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		resp, err := replay.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/", Purpose: crawler.PurposeProbe})
		require.NoError(t, err)
		assert.Equal(t, want, resp.Status)
	}
}
