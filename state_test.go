package crawler_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

// testdata/crawl-v1.db.gz is a crawl stopped half way, and is never regenerated.
// It pins the crawler's own bytes in a frontier: a host's robots.txt, a page's
// remembered links, and tasks with a retry, a redirect chain and Link.Data.
func TestCrawlStoredInFormat1Resumes(t *testing.T) {
	zipped, err := gzip.NewReader(strings.NewReader(readFile(t, "testdata", "crawl-v1.db.gz")))
	require.NoError(t, err)
	var stored bytes.Buffer
	_, err = io.Copy(&stored, zipped)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.WriteFile(path, stored.Bytes(), 0o666))

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour) // it was written at the start of virtual time
		state, err := diskfrontier.Open(path)
		require.NoError(t, err)
		defer func() { assert.NoError(t, state.Close()) }()

		r := rig{t, crawler.Channel}
		// As a new seed, /far is nearer than it was, which brings /beyond within reach.
		o := r.crawlFrom([]string{hostA, hostA + "/far"}, site{"/flaky": {Status: 503}, "/new": to("/no"), "/beyond": {}, "/i.png": {}},
			crawler.WithFrontier(state), crawler.WithMaxDepth(2), crawler.WithAssets(true))
		r.ends(o, "failed /flaky", "read /new", "skipped /no", "read /beyond", "read /i.png")
		assert.Len(t, o.Requests(), 5, "robots.txt is known, and /flaky has had one attempt")
		assert.Equal(t, 2*time.Second, o.Requests()[1].Start.Sub(o.Requests()[0].End), "Crawl-delay")
		assert.Equal(t, "via /old", r.page(o, "/new").Data)
		assert.Equal(t, "via /beyond", r.page(o, "/beyond").Data)
		assert.Equal(t, hostA+"/far", r.page(o, "/beyond").Parent)
	})
}
