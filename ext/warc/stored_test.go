package warc_test

import (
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

// The fixture has a page, a revisit record for it, and the answers to two POSTs.
// Users have archives like it, so it is never written again.
func TestArchiveWithARevisitAndPostsOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/revisit-and-post.warc.gz")
	require.NoError(t, err)
	path := newPath(t)
	require.NoError(t, os.WriteFile(path, data, 0o666))

	replay := openReplay(t, path)
	assert.Equal(t, "news", string(fetch(t, replay, crawler.Request{URL: "http://a.test/"}).Body))
	_, err = replay.Fetch(t.Context(), &crawler.Request{URL: "http://a.test/login"})
	require.ErrorIs(t, err, fs.ErrNotExist, "only a POST has gone there")

	with(t, path, func(w *warc.Writer) {
		site := crawlertest.Site{"/": {Status: http.StatusNotModified}}
		fetch(t, w.Wrap(site), crawler.Request{URL: "http://a.test/", Header: http.Header{"If-None-Match": {`"1"`}}})
		require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "http://a.test/", Response: crawler.Response{Body: []byte("news")}}))
	})
	records := recordsOf(t, path)
	require.Len(t, records[gowarc.Response], 3, "the archive has that page already")
	require.Len(t, records[gowarc.Revisit], 2)
	assert.Equal(t, records[gowarc.Response][0].Get(gowarc.WarcRecordID), records[gowarc.Revisit][1].Get(gowarc.WarcRefersTo))
}
