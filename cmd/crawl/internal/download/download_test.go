package download_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/cmd/crawl/internal/download"
)

const size = 100_000

var (
	first, second = noise(1), noise(2)
	modified      = time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
)

func noise(seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

// file answers as a correct server does. header holds pairs of a name and a value.
func file(data []byte, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, data[:4]))
		for i := 0; i < len(header); i += 2 {
			if w.Header().Set(header[i], header[i+1]); header[i+1] == "" {
				w.Header()[http.CanonicalHeaderKey(header[i])] = nil
			}
		}
		http.ServeContent(w, r, "", modified, bytes.NewReader(data))
	}
}

func partial(contentRange string, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Range", contentRange)
		w.WriteHeader(http.StatusPartialContent)
		w.(http.Flusher).Flush()
		_, _ = w.Write(body)
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// with sets a header of the request, or removes it, before h sees it.
func with(name, value string, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set(name, value)
		h(w, r)
	}
}

type cutWriter struct {
	http.ResponseWriter
	left int
	wait func()
}

func (w *cutWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	if w.left -= n; n < len(p) {
		w.ResponseWriter.(http.Flusher).Flush()
		w.wait()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// cut closes the connection after n bytes of the body.
func cut(n int, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { h(&cutWriter{w, n, func() {}}, r) }
}

// stall sends nothing after n bytes of the body.
func stall(n int, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h(&cutWriter{w, n, func() { <-r.Context().Done() }}, r)
	}
}

// A rig is a folder, and a server that gives its answers in turn and repeats the last.
type rig struct {
	*testing.T
	url, dir, path string
	opts           download.Options

	mu      sync.Mutex
	answers []http.HandlerFunc
	asked   []string // Each is the Range of a request, or "if" for a conditional one, or "all".
}

func newRig(t *testing.T, answers ...http.HandlerFunc) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir(), answers: answers}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		answer := r.answers[min(len(r.asked), len(r.answers)-1)]
		asked := strings.TrimPrefix(req.Header.Get("Range"), "bytes=")
		if req.Header.Get("If-None-Match")+req.Header.Get("If-Modified-Since") != "" {
			asked += "if"
		} else if asked == "" {
			asked = "all"
		}
		r.asked = append(r.asked, asked)
		r.mu.Unlock()
		answer(w, req)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/a.bin"
	r.path = filepath.Join(r.dir, strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"), "a.bin")
	return r
}

func (r *rig) crawl(opts ...crawler.Option) (page *crawler.Page, err error) {
	return r.crawlUntil(r.Context(), opts...)
}

func (r *rig) crawlUntil(ctx context.Context, opts ...crawler.Option) (page *crawler.Page, err error) {
	f, err := download.Open(r.dir, r.opts)
	require.NoError(r, err)
	web := &crawler.HTTPFetcher{}
	defer web.CloseIdleConnections()
	c, err := crawler.New(append(append(f.Options(), crawler.WithFetcher(f.Wrap(web)), crawler.WithHandler(f.Handle),
		crawler.WithRobots(false), crawler.WithRetries(0), crawler.WithMaxBytes(1000)), opts...)...)
	require.NoError(r, err)
	read := crawler.Once[*crawler.FileRead](c)
	err = c.Run(ctx, r.url)
	require.NoError(r, f.Close())
	if e := <-read; e != nil {
		page = e.Page
	}
	return page, err
}

// gets crawls, and checks that the folder then holds want and nothing unfinished.
func (r *rig) gets(want []byte, opts ...crawler.Option) *crawler.Page {
	r.Helper()
	page, err := r.crawl(opts...)
	require.NoError(r, err)
	got, err := os.ReadFile(r.path)
	require.NoError(r, err)
	assert.True(r, bytes.Equal(want, got), "the file has the wrong content, of %d bytes", len(got))
	assert.Equal(r, http.StatusOK, page.Status)
	assert.Empty(r, r.hidden("parts"))
	return page
}

func (r *rig) fails(cause string, opts ...crawler.Option) {
	r.Helper()
	_, err := r.crawl(opts...)
	require.ErrorContains(r, err, cause)
}

func (r *rig) requests() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.asked, " ")
}

func (r *rig) hidden(collection string) []string {
	names, err := filepath.Glob(filepath.Join(r.dir, ".crawler", collection, "*", "*"))
	require.NoError(r, err)
	return names
}

func TestAfterACut(t *testing.T) {
	type answers = []http.HandlerFunc
	good, noETag := file(first), file(first, "ETag", "")
	start := cut(40_000, good)
	fresh := file(first, "ETag", "", "Date", modified.Format(http.TimeFormat))
	storedGzip := file(gzipped(first), "Content-Encoding", "gzip")
	for name, c := range map[string]struct {
		answers  answers
		want     []byte
		retries  int
		requests string
	}{
		"resumed by ETag":       {answers{start, good}, first, 0, "all 40000-"},
		"resumed by date":       {answers{cut(40_000, noETag), noETag}, first, 0, "all 40000-"},
		"cut again and again":   {answers{cut(22_000, good)}, first, 0, "all 22000- 44000- 66000- 88000-"},
		"progress ends a count": {answers{status(500), start, status(500), good}, first, 1, "all all 40000- 40000-"},
		"too new to resume":     {answers{cut(40_000, fresh), fresh}, first, 1, "all all"},
		"Range is ignored":      {answers{start, with("Range", "", good)}, first, 0, "all 40000-"},
		"changed":               {answers{start, file(second)}, second, 0, "all 40000-"},
		"If-Range is ignored":   {answers{start, with("If-Range", "", file(second))}, second, 0, "all 40000- all"},
		"416":                   {answers{start, status(416), file(first[:10])}, first[:10], 0, "all 40000- all"},
		"starts early":          {answers{start, with("Range", "bytes=100-", good)}, first, 0, "all 40000-"},
		"starts late":           {answers{start, with("Range", "bytes=50000-", good), good}, first, 0, "all 40000- all"},
		"ends early":            {answers{start, with("Range", "bytes=40000-59999", good), good}, first, 0, "all 40000- 60000-"},
		"another total":         {answers{start, partial("bytes 40000-49999/50000", second[:10_000]), good}, first, 0, "all 40000- all"},
		"no Content-Range":      {answers{start, partial("", first), good}, first, 0, "all 40000- all"},
		"more than it says":     {answers{start, partial("bytes 40000-99999/100000", first), good}, first, 1, "all 40000- all"},
		"compressed in store":   {answers{cut(70_000, storedGzip), storedGzip}, first, 0, `all \d+- all`},
		"compressed on the fly": {answers{cut(70_000, file(gzipped(first), "Content-Encoding", "gzip", "ETag", `W/"1"`)), file(first, "ETag", `"1"`)}, first, 0, `all \d+-`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.answers...)
			r.gets(c.want, crawler.WithRetries(c.retries))
			assert.Regexp(t, "^"+c.requests+"$", r.requests())
			info, err := os.Stat(r.path)
			require.NoError(t, err)
			assert.Equal(t, modified, info.ModTime().UTC())
		})
	}
}

func TestProgressCostsNoAttemptAndKeepsTheDelay(t *testing.T) {
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			const delay = 50 * time.Millisecond
			r, start := newRig(t, cut(22_000, file(first))), time.Now()
			r.gets(first, crawler.WithStrategy(strategy), crawler.WithDelay(delay))
			assert.GreaterOrEqual(t, time.Since(start), 4*delay)
		})
	}
}

func TestStallIsResumed(t *testing.T) {
	r := newRig(t, stall(40_000, file(first)), file(first))
	r.gets(first, crawler.WithTimeout(time.Second))
	assert.Equal(t, "all 40000-", r.requests())
}

func TestNoProgressFailsAndLeavesNoFile(t *testing.T) {
	good := file(first)
	for name, answers := range map[string][]http.HandlerFunc{
		"Range is ignored":    {cut(40_000, with("Range", "", good))},
		"nothing more comes":  {cut(40_000, good), cut(0, good)},
		"a part, unasked for": {with("Range", "bytes=0-9", good)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, answers...)
			r.fails("no page could be read")
			assert.NoFileExists(t, r.path)
		})
	}
}

func TestNextRunResumes(t *testing.T) {
	for name, c := range map[string]struct {
		damage   func(data, progress string) error
		requests string
	}{
		"whole":              {func(string, string) error { return nil }, "40000-"},
		"more than noted":    {func(data, _ string) error { return os.Truncate(data, 2*size) }, "40000-"},
		"less than noted":    {func(data, _ string) error { return os.Truncate(data, 10) }, "all"},
		"zeros":              {func(data, _ string) error { return os.WriteFile(data, make([]byte, 40_000), 0o600) }, "40000- all"},
		"progress is torn":   {func(_, progress string) error { return os.Truncate(progress, 20) }, "all"},
		"the bytes are gone": {func(data, _ string) error { return os.Remove(data) }, "all"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cut(40_000, file(first)), status(500), file(first))
			r.fails("500")
			parts := r.hidden("parts")
			require.Len(t, parts, 2)
			require.NoError(t, c.damage(parts[0], parts[1]))
			r.gets(first, crawler.WithRetries(1))
			assert.Equal(t, "all 40000- "+c.requests, r.requests())
		})
	}
}

func TestAFailureSaysThatThePartIsKept(t *testing.T) {
	newRig(t, cut(40_000, file(first)), cut(0, file(first))).fails("the same command resumes it")
}

func TestPartOfAFileThatIsGoneIsRemoved(t *testing.T) {
	r := newRig(t, cut(40_000, file(first)), status(404))
	r.fails("404")
	assert.Empty(t, r.hidden("parts"))
}

func TestSecondRun(t *testing.T) {
	r := newRig(t, file(first), file(first), file(first), cut(40_000, file(second)), status(500), file(second))
	assert.Equal(t, crawler.Added, r.gets(first).Change)
	assert.Equal(t, crawler.Unchanged, r.gets(first).Change)

	require.NoError(t, os.WriteFile(r.path, second, 0o600))
	r.gets(first)

	r.fails("500")
	old, err := os.ReadFile(r.path)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(first, old), "the old file stays until the new one is whole")
	assert.Equal(t, crawler.Changed, r.gets(second).Change)
	assert.Equal(t, "all if all if 40000- 40000-", r.requests())
}

func TestSomeoneElsesFileStays(t *testing.T) {
	r := newRig(t, file(first))
	theirs := r.path
	require.NoError(t, os.MkdirAll(filepath.Dir(theirs), 0o700))
	require.NoError(t, os.WriteFile(theirs, []byte("mine"), 0o600))
	_, err := r.crawl()
	require.NoError(t, err)
	ours, err := filepath.Glob(strings.Replace(theirs, "a.bin", "a-*.bin", 1))
	require.NoError(t, err)
	require.Len(t, ours, 1)
	r.path = ours[0]
	r.gets(first)
	data, err := os.ReadFile(theirs)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(data))
}

func TestWhatIsSaved(t *testing.T) {
	css := []byte("a { background: url(/a.bin) }")
	for name, c := range map[string]struct {
		contentType       string
		body              []byte
		isSaved, isStream bool
	}{
		"HTML":                {"text/html", []byte("<p>hi"), false, false},
		"HTML with no type":   {"", []byte("<p>hi"), false, false},
		"small, with no type": {"", first[:900], true, false},
		"large, with no type": {"", first, true, true},
		"text":                {"text/plain", []byte("hello"), true, true},
		"searched":            {"text/css", css, true, false},
		"too large to search": {"text/css", first, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, file(c.body, "Content-Type", c.contentType))
			r.opts.IsSearched = func(_, mediaType string) bool { return mediaType == "text/css" }
			for range 2 {
				page, err := r.crawl()
				require.NoError(t, err)
				assert.Equal(t, c.isStream, page.Body == nil)

				f, err := download.Open(r.dir, r.opts)
				require.NoError(t, err)
				path, size, err := f.Find(page)
				require.NoError(t, err)
				require.NoError(t, f.Close())
				if !c.isSaved {
					assert.Empty(t, path)
					assert.NoFileExists(t, r.path)
					return
				}
				assert.Equal(t, r.path, path)
				assert.EqualValues(t, len(c.body), size)
			}
			r.gets(c.body)
			assert.Equal(t, "all if if", r.requests())
		})
	}
}

func TestStoredCopyIsSavedButReplacesNoNewerFile(t *testing.T) {
	r, store := newRig(t, file(second)), crawler.NewMemoryStore()
	stored := &crawler.Response{Header: http.Header{"Content-Type": {"application/zip"}}, Body: first, FetchedAt: modified}
	require.NoError(t, store.Put(t.Context(), r.url, stored))
	r.gets(first, crawler.WithStore(store))
	r.gets(second, crawler.WithStore(store), crawler.WithMaxAge(0))
	r.gets(second, crawler.WithStore(store))
	r.gets(second, crawler.WithStore(store), crawler.WithMaxAge(0))
	assert.Equal(t, "all if", r.requests())
}

func TestFileThatIsNotKeptIsNotDownloaded(t *testing.T) {
	r := newRig(t, stall(1, file(first)))
	r.opts.Keep = func(string) bool { return false }
	_, err := r.crawl()
	assert.ErrorIs(t, err, crawler.ErrFiltered)
	assert.NoFileExists(t, r.path)
}

func TestTwoCrawlsNeverShareAPart(t *testing.T) {
	r := newRig(t, stall(40_000, file(first)), file(first))
	r.opts.Durable = true
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		_, err := r.crawlUntil(ctx)
		assert.ErrorIs(t, err, context.Canceled)
	})
	require.Eventually(t, func() bool {
		parts := r.hidden("parts")
		if len(parts) < 2 {
			return false
		}
		info, err := os.Stat(parts[0])
		return err == nil && info.Size() == 40_000
	}, time.Minute, time.Millisecond)
	r.fails("another crawl is downloading it")
	stop()
	running.Wait()
	r.gets(first)
	assert.Equal(t, "all 40000-", r.requests())
}

func TestAnAnswerThatIsNotTheFileLeavesTheOldOne(t *testing.T) {
	for _, code := range []int{http.StatusAccepted, http.StatusNoContent} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			r := newRig(t, file(first), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/octet-stream")
				w.WriteHeader(code)
			})
			r.gets(first)
			r.fails("in place of the file")
			kept, err := os.ReadFile(r.path)
			require.NoError(r, err)
			assert.Len(r, kept, size)
		})
	}
}
