package warc_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/warc"
)

// recordsOf validates an archive, and returns the headers of its records by type.
func recordsOf(t *testing.T, path string) map[gowarc.RecordType][]*gowarc.WarcFields {
	t.Helper()
	r, err := gowarc.NewWarcFileReader(path, 0, gowarc.WithStrictValidation())
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	records := map[gowarc.RecordType][]*gowarc.WarcFields{}
	for next, err := range r.Records() {
		require.NoError(t, err)
		record := next.WarcRecord
		records[record.Type()] = append(records[record.Type()], record.WarcHeader())
		require.NoError(t, record.Close())
	}
	return records
}

func TestRevisitOfAPageThatApacheCompressed(t *testing.T) {
	path := newPath(t)
	opts := []crawler.Option{crawler.WithRobots(false), crawler.WithMaxAge(0), crawler.WithStore(crawler.NewMemoryStore())}
	archive(t, path, "http://a/", crawlertest.Site{"/": {Body: "one", Header: http.Header{"Etag": {`"1-gzip"`}}}}, opts...)
	for range 2 { // The first 304 changes the stored tag.
		archive(t, path, "http://a/", crawlertest.Site{"/": {Status: http.StatusNotModified, Header: http.Header{"Etag": {`"1"`}}}}, opts...)
	}

	records := recordsOf(t, path)
	require.Len(t, records[gowarc.Response], 1)
	require.Len(t, records[gowarc.Revisit], 2)
	for _, revisit := range records[gowarc.Revisit] {
		assert.Equal(t, records[gowarc.Response][0].Get(gowarc.WarcRecordID), revisit.Get(gowarc.WarcRefersTo))
	}
}

func TestRevisitRefersToTheVersionThatWasConfirmed(t *testing.T) {
	for validator, versions := range map[string][2]string{
		"Etag":          {`"1"`, `"2"`},
		"Last-Modified": {"Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"},
	} {
		t.Run(validator, func(t *testing.T) {
			path := newPath(t)
			opts := []crawler.Option{crawler.WithRobots(false), crawler.WithMaxAge(0), crawler.WithStore(crawler.NewMemoryStore())}
			archive(t, path, "http://a/", crawlertest.Site{"/": {Body: "one", Header: http.Header{validator: {versions[0]}}}}, opts...)
			// The archive then gets a newer version, which the store never sees.
			w, err := warc.Open(path)
			require.NoError(t, err)
			newer := crawler.Response{Body: []byte("two"), Header: http.Header{validator: {versions[1]}}, FetchedAt: time.Now().Add(time.Hour)}
			require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "http://a/", Response: newer}))
			require.NoError(t, w.Close())
			for range 2 { // The second run also has to read a revisit record.
				archive(t, path, "http://a/", crawlertest.Site{"/": {Status: http.StatusNotModified}}, opts...)
			}

			records := recordsOf(t, path)
			require.Len(t, records[gowarc.Response], 2)
			require.Len(t, records[gowarc.Revisit], 2)
			original := records[gowarc.Response][0]
			for _, revisit := range records[gowarc.Revisit] {
				assert.Equal(t, original.Get(gowarc.WarcRecordID), revisit.Get(gowarc.WarcRefersTo))
				assert.Equal(t, original.Get(gowarc.WarcDate), revisit.Get(gowarc.WarcRefersToDate))
				assert.Equal(t, original.Get(gowarc.WarcPayloadDigest), revisit.Get(gowarc.WarcPayloadDigest))
				assert.Equal(t, "http://a/", revisit.Get(gowarc.WarcRefersToTargetURI))
				assert.Equal(t, "0", revisit.Get(gowarc.ContentLength), "pywb would replay the 304")
			}
		})
	}
}
