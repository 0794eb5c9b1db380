package crawlertest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

const formURL = "https://a.test/form"

// formSite answers with the method and the length of the body, so never with the body.
var formSite = crawlertest.Site{"/form": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
	return crawlertest.Page{Body: fmt.Sprintf("%s %d", req.Method, len(req.Body))}
})}

func request(method, body string) *crawler.Request {
	return &crawler.Request{URL: formURL, Method: method, Body: []byte(body)}
}

func answerTo(t *testing.T, f crawler.Fetcher, req *crawler.Request) string {
	t.Helper()
	resp, err := f.Fetch(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, req.Method, resp.Method)
	return string(resp.Body)
}

func filesIn(t *testing.T, dir string) (all string) {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		all += filepath.Base(name) + string(data)
	}
	return all
}

func TestReplayTellsRequestsApartAndKeepsNoBody(t *testing.T) {
	dir := t.TempDir()
	notes := crawlertest.NewRecorder(crawlertest.Serve(t, formSite))
	record := crawlertest.Record(t, dir, notes)
	requests := []*crawler.Request{request("", ""), request("POST", ""), request("POST", "pw=hunter2"), request("POST", "pw=hunter2\x00"), request("PUT", "pw=hunter2")}
	want := []string{" 0", "POST 0", "POST 10", "POST 11", "PUT 10"}
	for i, req := range requests {
		assert.Equal(t, want[i], answerTo(t, record, req))
		assert.Equal(t, req.Method, notes.Requests()[i].Method)
	}
	assert.NotContains(t, filesIn(t, dir)+fmt.Sprintf("%+v", notes.Requests()), "hunter2")

	c := &complaints{TB: t}
	replay := crawlertest.Replay(c, dir)
	for i, req := range slices.Backward(requests) {
		assert.Equal(t, want[i], answerTo(t, replay, req))
	}
	_, err := replay.Fetch(t.Context(), request("POST", "pw=hunter3"))
	require.Error(t, err)
	assert.Contains(t, c.text, `POST "https://a.test/form" with this body was not recorded`)
	assert.NotContains(t, c.text, "hunter3")
}

func TestReplayDoesNotConfirmWhatTheFetcherDidNot(t *testing.T) {
	dir := t.TempDir()
	onlyGets := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		return formSite.Fetch(ctx, &crawler.Request{URL: req.URL})
	})
	for _, f := range []crawler.Fetcher{crawlertest.Record(t, dir, onlyGets), crawlertest.Replay(t, dir)} {
		resp, err := f.Fetch(t.Context(), request("POST", "a"))
		require.NoError(t, err)
		assert.Empty(t, resp.Method)
	}
}

func TestFakesAndOtherMethods(t *testing.T) {
	random := crawlertest.RandomSite{Pages: 1}
	for _, f := range []crawler.Fetcher{crawlertest.Site{"/": {Body: "x"}}, crawlertest.Serve(t, crawlertest.Site{"/": {Body: "x"}}), random} {
		assert.Empty(t, answerTo(t, f, &crawler.Request{URL: random.URL(0), Method: "HEAD"}))
		assert.NotEmpty(t, answerTo(t, f, &crawler.Request{URL: random.URL(0), Method: "POST"}))
	}
	_, err := crawlertest.Serve(t, crawlertest.Site{"/form": {Err: io.EOF}}).Fetch(t.Context(), request("HEAD", ""))
	require.Error(t, err)
	_, err = crawlertest.TourFunc(nil).Fetch(t.Context(), request("POST", "a"))
	require.ErrorContains(t, err, "cannot answer POST")
}

func TestFaultsForOneURLDoNotDependOnTheOrderOfBodies(t *testing.T) {
	failing := func(bodies []string) (failed []string) {
		f := crawlertest.InjectFaults(formSite, crawlertest.Faults{Rate: 0.5, Pages: []crawlertest.Page{{Status: 500}}})
		for _, body := range bodies {
			if answerTo(t, f, request("POST", body)) == "" {
				failed = append(failed, body)
			}
		}
		return failed
	}
	forwards := failing(strings.Split("abcdefghij", ""))
	assert.NotEmpty(t, forwards)
	assert.ElementsMatch(t, forwards, failing(strings.Split("jihgfedcba", "")))
}

// stream fetches formURL, and reads at most limit bytes of the body through TakeBody.
func stream(t *testing.T, f crawler.Fetcher, limit, maxBytes int64) (got string, err error) {
	_, err = f.Fetch(t.Context(), &crawler.Request{URL: formURL, MaxBytes: maxBytes, TakeBody: func(head *crawler.Response, body io.Reader) (bool, error) {
		assert.Equal(t, "text/csv", head.Header.Get("Content-Type"))
		data, err := io.ReadAll(io.LimitReader(body, limit))
		got = string(data)
		return true, err
	}})
	return got, err
}

func TestRecordKeepsWhatWasReadOfATakenBody(t *testing.T) {
	const whole = "0123456789"
	site := crawlertest.Site{"/form": {Body: whole, Header: http.Header{"Content-Type": {"text/csv"}}}}
	for name, c := range map[string]struct {
		limit, maxBytes int64
		kept            string
	}{
		"declined": {0, 0, ""}, "read in part": {4, 0, "0123"}, "past the size limit": {99, 3, "012"}, "read to its end": {99, 0, whole},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			got, err := stream(t, crawlertest.Record(t, dir, crawlertest.Serve(t, site)), c.limit, c.maxBytes)
			require.NoError(t, err)
			assert.Equal(t, whole[:min(c.limit, 10)], got)

			got, err = stream(t, crawlertest.Replay(t, dir), int64(len(c.kept)), c.maxBytes)
			require.NoError(t, err)
			assert.Equal(t, c.kept, got)

			failures := &complaints{TB: t}
			_, streamErr := stream(t, crawlertest.Replay(failures, dir), 99, 0)
			_, plainErr := crawlertest.Replay(failures, dir).Fetch(t.Context(), request("", ""))
			if c.kept == whole {
				require.NoError(t, errors.Join(streamErr, plainErr))
				return
			}
			require.Error(t, streamErr)
			require.Error(t, plainErr)
			assert.Contains(t, failures.text, fmt.Sprintf("only the first %d bytes", len(c.kept)))
		})
	}
}

func TestReplayCutsAStreamWhereItWasCut(t *testing.T) {
	dir := t.TempDir()
	live := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/csv")
		w.Header().Set("Content-Length", "10")
		_, _ = io.WriteString(w, "0123")
	}))
	for _, f := range []crawler.Fetcher{crawlertest.Record(t, dir, live), crawlertest.Replay(t, dir)} {
		got, err := stream(t, f, 99, 0)
		require.ErrorContains(t, err, "unexpected EOF")
		assert.Equal(t, "0123", got)
	}
}

func TestReplayRepeatsACrawlWithPostsAFilterAndAStream(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		crawl := func(f crawler.Fetcher) (got []string) {
			var streamed []byte
			r := crawlertest.Crawl(t.Context(), []string{"https://a.test/"}, strategy, crawler.WithFetcher(f),
				crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
					page.Links = append(page.Links, crawler.Link{URL: formURL, Method: "POST", Body: "pw=hunter2"}, crawler.Link{URL: formURL, Method: "POST", Body: "q"})
					return nil
				}),
				crawler.WithResponseFilter(func(url string, _ http.Header) bool { return !strings.HasSuffix(url, ".iso") }),
				crawler.WithStream(func(url string, _ http.Header) bool { return strings.HasSuffix(url, ".csv") },
					func(_ context.Context, _ *crawler.Page, body io.Reader) (err error) {
						streamed, err = io.ReadAll(body)
						return err
					}))
			require.NoError(t, r.Err)
			assert.Empty(t, crawlertest.Events[*crawler.Error](r))
			for _, read := range crawlertest.Events[*crawler.FileRead](r) {
				if read.Page.URL == formURL {
					got = append(got, string(read.Page.Body))
				}
			}
			for _, skipped := range crawlertest.Events[*crawler.Skipped](r) {
				got = append(got, skipped.URL)
			}
			return append(got, string(streamed))
		}
		dir, want := t.TempDir(), []string{" 0", "POST 10", "POST 1", "https://a.test/a.iso", "a,b"}
		site := crawlertest.Site{"/": {Links: []string{"/form", "/a.iso", "/a.csv"}}, "/form": formSite["/form"], "/a.iso": {Body: "image"}, "/a.csv": {Body: "a,b"}}
		assert.ElementsMatch(t, want, crawl(crawlertest.Record(t, dir, crawlertest.Serve(t, site))))
		assert.ElementsMatch(t, want, crawl(crawlertest.Replay(t, dir)))
		assert.NotContains(t, filesIn(t, dir), "hunter2")
	})
}

// The version that brought in each format wrote its fixture. Never record them again.
func TestStoredRecordingsReplay(t *testing.T) {
	first := crawlertest.Replay(t, "testdata/recording-v1")
	_, err := first.Fetch(t.Context(), request("", ""))
	require.ErrorIs(t, err, crawler.ErrTransient)
	assert.Equal(t, "caf\xe9", answerTo(t, first, request("", "")))

	second := crawlertest.Replay(t, "testdata/recording-v2")
	assert.Equal(t, "POST 3", answerTo(t, second, request("POST", "q=1")))
	got, err := stream(t, second, 4, 0)
	require.NoError(t, err)
	assert.Equal(t, "0123", got)
}
