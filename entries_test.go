package crawler_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

func entriesOf(body string) ([]crawler.Entry, error) {
	p := &crawler.Page{URL: hostA + "/blog/feed"}
	p.Body = []byte(body)
	entries, err := p.Entries()
	for i := range entries {
		entries[i].Modified = entries[i].Modified.UTC()
	}
	return entries, err
}

func TestEntries(t *testing.T) {
	may := func(day, hour int) time.Time { return time.Date(2024, 5, day, hour, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		body string
		want []crawler.Entry
	}{
		"a sitemap": {
			`<urlset><url><loc>https://a.test/1</loc><lastmod>2024-05-01</lastmod><image:image><image:title>no</image:title></image:image></url>
			<url><lastmod>2024-05-02T09:00:00+02:00</lastmod><loc>/2</loc></url>
			<url><loc>https://b.test/3</loc><lastmod>soon</lastmod></url></urlset>`,
			[]crawler.Entry{{URL: hostA + "/1", Modified: may(1, 0)}, {URL: hostA + "/2", Modified: may(2, 7)}, {URL: hostB + "/3"}},
		},
		"an index": {
			`<sitemapindex><sitemap><loc>https://a.test/s.xml</loc><lastmod>2024-05-03</lastmod></sitemap></sitemapindex>`,
			[]crawler.Entry{{URL: hostA + "/s.xml", Modified: may(3, 0)}},
		},
		"a list, as Notepad saves it": {
			"\ufeffhttps://a.test/1\r\n\r\nHTTPS://A.test/2\r\n",
			[]crawler.Entry{{URL: hostA + "/1"}, {URL: hostA + "/2"}},
		},
		"RSS": {
			`<rss><channel><title>Blog</title><link>https://a.test/</link><pubDate>Thu, 09 May 2024 00:00:00 GMT</pubDate>
			<item><title>Tea &amp;
			 cake</title><media:title>no</media:title><link>https://a.test/news#tea</link><pubDate>Wed, 01 May 2024 08:00:00 EDT</pubDate></item>
			<item><pubDate>2 May 2024 10:00 +0100</pubDate><guid>https://a.test/2</guid><title><![CDATA[a < b]]></title></item>
			<item><link>https://a.test/3</link></item></channel></rss>`,
			[]crawler.Entry{{hostA + "/news#tea", "Tea & cake", may(1, 12)}, {hostA + "/2", "a < b", may(2, 9)}, {URL: hostA + "/3"}},
		},
		"RSS 1.0": {
			`<rdf:RDF xmlns="http://purl.org/rss/1.0/"><item><title>One</title><link>https://a.test/1</link><dc:date>2024-05-04T05:00:00Z</dc:date></item></rdf:RDF>`,
			[]crawler.Entry{{hostA + "/1", "One", may(4, 5)}},
		},
		"Atom": {
			`<feed><title>Blog</title>
			<entry><title type="html"><![CDATA[It&#8217;s <b>here</b>]]></title><link href="/1"/>
			<published>2024-05-01T00:00:00Z</published><updated>2024-05-05T06:00:00Z</updated></entry>
			<entry><source><title>no</title><updated>2020-01-01T00:00:00Z</updated></source><link href="/2"/>
			<title type="xhtml"><div>A <em>new</em> one</div></title><published>2024-05-06T07:00:00Z</published></entry></feed>`,
			[]crawler.Entry{{hostA + "/1", "It’s here", may(5, 6)}, {hostA + "/2", "A new one", may(6, 7)}},
		},
		"a page":  {`<!doctype html><title>x</title><a href="https://a.test/1">`, nil},
		"prose":   {"https://a.test/1 is a good page", nil},
		"nothing": {"", nil},
	} {
		entries, err := entriesOf(c.body)
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, entries, name)
	}
}

func TestADamagedListKeepsItsEntriesAndFailsAlone(t *testing.T) {
	const cut = `<urlset><url><loc>https://a.test/1</loc></url><url><loc>https://a.te`
	entries, err := entriesOf(cut)
	assert.ErrorContains(t, err, "cut short")
	assert.Contains(t, entries, crawler.Entry{URL: hostA + "/1"})

	follow := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		entries, err := p.Entries()
		for _, entry := range entries {
			p.Links = append(p.Links, crawler.Link{URL: entry.URL})
		}
		return err
	})
	inBubble(t, func(r rig) {
		r.ends(r.crawl(site{"/": typed("text/xml", cut), "/1": {}}, follow), "failed /", "read /1")
	})
}
