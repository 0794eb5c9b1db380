package sitemap_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/sitemap"
)

const urlset = `<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc> http://a.test/é?a&amp;b </loc><image:image><image:loc>http://a.test/no</image:loc></image:image></url>
<url><lastmod>2020-01-01</lastmod><loc><![CDATA[http://a.test/2]]></loc></url>
</urlset>`

func zipped(t testing.TB, s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(s))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestEveryFormGivesTheSameURLs(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(urlset, "UTF-8", "UTF-16", 1))
	require.NoError(t, err)
	for name, body := range map[string]string{
		"xml":            urlset,
		"gzip":           zipped(t, urlset),
		"mark and blank": "\uFEFF\r\n" + urlset,
		"utf-16":         utf16,
		"latin-1":        strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9").Replace(urlset),
		"bare ampersand": strings.Replace(urlset, "&amp;", "&", 1),
		"text":           "\uFEFFhttp://a.test/é?a&b \r\n\r\nhttp://a.test/2",
	} {
		got, err := sitemap.Parse([]byte(body))
		require.NoError(t, err, name)
		assert.Equal(t, sitemap.Sitemap{Refs: []string{"http://a.test/é?a&b", "http://a.test/2"}}, got, name)
	}
}

func TestFaults(t *testing.T) {
	for _, body := range []string{"<!DOCTYPE html><html><a>", "Not found", "</x>"} {
		_, err := sitemap.Parse([]byte(body))
		assert.ErrorIs(t, err, sitemap.ErrNotSitemap, body)
	}

	start, _, _ := strings.Cut(urlset, "<lastmod>")
	got, err := sitemap.Parse([]byte(start))
	assert.ErrorContains(t, err, "cut short")
	assert.Len(t, got.Refs, 1)

	megabyte := zipped(t, strings.Repeat(" ", 1<<20))
	_, err = sitemap.Parse([]byte(strings.Repeat(megabyte, 1000)))
	assert.ErrorIs(t, err, httpget.ErrTooLarge)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{urlset, zipped(f, urlset), "http://a.test/\n", "<sitemapindex><sitemap><loc>x</loc></sitemap></sitemapindex>"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := sitemap.Parse(body)
		for _, ref := range got.Refs {
			require.NotEmpty(t, ref, "with error %v", err)
			require.Equal(t, strings.TrimSpace(ref), ref)
		}
	})
}
