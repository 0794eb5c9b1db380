package download_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

// likeApache compresses what it may, and then adds a suffix to the ETag. It does not
// know that suffix when it comes back in a request.
func likeApache(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("If-None-Match"), `"x"`) || r.Header.Get("Accept-Encoding") == "identity" {
			file(data, "ETag", `"x"`)(w, r)
			return
		}
		r.Header.Del("If-None-Match")
		r.Header.Del("If-Modified-Since")
		file(gzipped(data), "ETag", `"x-gzip"`, "Content-Encoding", "gzip")(w, r)
	}
}

func TestFileThatApacheCompressedIsResumedAndRevalidated(t *testing.T) {
	r := newRig(t, cut(70_000, likeApache(first)), likeApache(first), cut(0, likeApache(first)))
	r.gets(first)
	assert.Equal(t, crawler.Unchanged, r.gets(first).Change) // Any answer with a body would be cut.
	assert.Regexp(t, `^all \d+- if$`, r.requests())
}

func TestSameBytesAgainAreNoChange(t *testing.T) {
	r := newRig(t, file(first, "ETag", `"1"`), file(first, "ETag", `"2"`), file(second, "ETag", `"3"`))
	assert.Equal(t, crawler.Added, r.gets(first).Change)
	assert.Equal(t, crawler.Unchanged, r.gets(first).Change)
	assert.Equal(t, crawler.Changed, r.gets(second).Change)
}
