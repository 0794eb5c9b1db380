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
		assert.Equal(t, []string{"http://a.test/é?a&b", "http://a.test/2"}, refs(got), name)
		assert.False(t, got.IsIndex, name)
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
	assert.Len(t, refs(got), 1)

	megabyte := zipped(t, strings.Repeat(" ", 1<<20))
	_, err = sitemap.Parse([]byte(strings.Repeat(megabyte, 1000)))
	assert.ErrorIs(t, err, httpget.ErrTooLarge)
}

// spell turns each # into the next URL.
func spell(body string) []byte {
	for _, n := range []string{"1", "2"} {
		body = strings.Replace(body, "#", "http://a.test/"+n, 1)
	}
	return []byte(body)
}

var bothURLs = []string{"http://a.test/1", "http://a.test/2"}

const twoEntries = "<urlset><url><loc>#</loc></url><url><loc>#</loc></url></urlset>"

func TestFeedsAndSloppyXML(t *testing.T) {
	plain := string(spell(twoEntries))
	for name, body := range map[string][]byte{
		"rss": spell(`<rss><channel><link>/no</link><image><link>/no</link></image><item><atom:link href="/no"/><guid>http://no</guid><link>#</link></item>
			<item><guid>#</guid></item><item><guid isPermaLink="false">http://no</guid></item></channel></rss>`),
		"rss 1.0": spell(`<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel><link>/no</link></channel><item><link>#</link></item><item><link>#</link></item></rdf:RDF>`),
		"atom": spell(`<feed xml:base="http://a.test/"><link href="/no"/><entry><source><link href="/no"/></source><link rel="edit" href="/no"/><link href="#"/></entry>
			<entry><content src="x"/><link rel="alternate" href="2"/></entry></feed>`),
		"xml 1.1":            []byte(`<?xml version="1.1"?>` + plain),
		"gzip and newline":   []byte(zipped(t, plain) + "\r\n"),
		"two gzip streams":   []byte(zipped(t, plain[:20]) + zipped(t, plain[20:])),
		"stray end tag":      spell("<urlset><url><loc>#</loc></url></url><url></p><loc>#</loc></url></urlset>"),
		"missing end tags":   spell("<urlset><url><lastmod>1<loc>#</loc><url><loc>#</url></urlset>"),
		"two documents":      spell("<urlset><url><loc>#</loc></url></urlset><urlset><url><loc>#</loc></url></urlset>"),
		"prefixes":           spell("<s:urlset><s:url><s:loc>#</s:loc><i:image><i:loc>/no</i:loc></i:image></s:url><url><loc>#</loc></url></s:urlset>"),
		"text after the end": []byte(plain + "took < 1 s"),
	} {
		got, err := sitemap.Parse(body)
		require.NoError(t, err, name)
		assert.Equal(t, bothURLs, refs(got), name)
		assert.False(t, got.IsIndex, name)
		assert.True(t, sitemap.Is(body), name)
	}
	got, err := sitemap.Parse([]byte("<b>Warning</b>: no cache\n" + plain))
	require.NoError(t, err)
	assert.Equal(t, bothURLs, refs(got))
}

func TestNoEntryIsLostInSilence(t *testing.T) {
	between := func(s string) []byte { return spell(strings.Replace(twoEntries, "</url>", "</url>"+s, 1)) }
	for name, body := range map[string][]byte{
		"no loc":                between("<url>http://a.test/lost</url>"),
		"control character":     between("<url><loc>http://a.test/\x01</loc></url>"),
		"broken tag":            between("<url><loc <"),
		"a sitemap in a urlset": between("<sitemap><loc>/lost</loc></sitemap>"),
		"cut inside a URL":      spell(strings.Replace(twoEntries, "</urlset>", "<url><loc>http://a.te", 1)),
		"data after gzip":       []byte(zipped(t, string(spell(twoEntries))) + "<url>"),
		"line with no scheme":   spell("#\na.test/lost\n#"),
	} {
		got, err := sitemap.Parse(body)
		require.Error(t, err, name)
		assert.NotErrorIs(t, err, sitemap.ErrNotSitemap, name)
		assert.Equal(t, bothURLs, refs(got), name)
	}
}

func TestIs(t *testing.T) {
	long := strings.Repeat("https://a.test/page\r\n", 5000)
	for _, body := range []string{urlset, "<urlset/>", "<!-- x --><sitemapindex>", "\uFEFFhttp://a.test/", long, zipped(t, long)} {
		assert.True(t, sitemap.Is([]byte(body)), "%.40q", body)
	}
	for _, body := range []string{
		"", "<!doctype html><p>" + urlset, "<svg/>", "<rdf:RDF/>", "See\nhttp://a.test/", "http://a.test/ is down", "http://a.test/<br>", "\x1f\x8b", zipped(t, "<html>"),
	} {
		assert.False(t, sitemap.Is([]byte(body)), "%.40q", body)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{urlset, zipped(f, urlset), "http://a.test/\n", "<sitemapindex><sitemap><loc>x</loc></sitemap></sitemapindex>"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := sitemap.Parse(body)
		for _, ref := range refs(got) {
			require.NotEmpty(t, ref, "with error %v", err)
			require.Equal(t, strings.TrimSpace(ref), ref)
		}
	})
}

func refs(s sitemap.Sitemap) (list []string) {
	for _, entry := range s.Entries {
		list = append(list, entry.Ref)
	}
	return list
}
