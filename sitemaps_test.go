package crawler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func sitemapXML(root, entry string, urls ...string) string {
	var b strings.Builder
	for _, url := range urls {
		fmt.Fprintf(&b, "<%s><loc>%s</loc></%[1]s>", entry, url)
	}
	return fmt.Sprintf("<%s>%s</%[1]s>", root, &b)
}

func urlset(urls ...string) string { return sitemapXML("urlset", "url", urls...) }

func index(urls ...string) page { return page{Body: sitemapXML("sitemapindex", "sitemap", urls...)} }

func TestSitemapsFromRobots(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{
			hostA + "/robots.txt": {Body: "Sitemap: " + hostB + "/moved.xml\nSitemap: /missing.xml"},
			"/moved.xml":          {Redirect: "/index.xml"},
			"/index.xml":          index(hostA+"/1.gz", hostA+"/2.gz", hostA+"/3.xml", hostA+"/4.txt", hostB+"/index.xml"),
			"/1.gz":               {Body: string(compress(r.T, "gzip", urlset(hostA+"/1")))},
			"/2.gz":               {Body: urlset(hostA+"/2", hostB+"/out-of-scope", "file:///etc/passwd")},
			"/3.xml":              typed("text/html", urlset(hostA+"/3")),
			"/4.txt":              {Body: hostA + "/old\r\n"},
			"/old":                {Redirect: "/4"},
			"/":                   {}, "/1": to("/too-deep"), "/2": {}, "/3": {}, "/4": {},
		}
		for _, obey := range []bool{true, false} {
			o := r.crawl(s, crawler.WithSitemaps(true), crawler.WithMaxDepth(0), crawler.WithMaxPages(6), crawler.WithRobots(obey))
			r.ends(o, "read /", "read /1", "read /2", "read /3", "moved /old", "read /4", "failed /missing.xml")
			assert.Equal(r, 1, o.Count(hostA+"/robots.txt"))
			assert.Equal(r, hostA+"/3.xml", r.page(o, "/3").Parent)
		}
		r.ends(r.crawl(s), "read /")
	})
}

func TestGuessedSitemap(t *testing.T) {
	inBubble(t, func(r rig) {
		crawl := func(sitemap page) outcome {
			return r.crawl(site{"/": {}, "/1": {}, "/sitemap.xml": sitemap}, crawler.WithSitemaps(true))
		}
		r.ends(crawl(page{Body: urlset(hostA + "/1")}), "read /", "read /1")
		r.ends(crawl(page{Status: 404}), "read /")
		r.ends(crawl(page{Body: "<html>no such page"}), "read /")
		r.ends(crawl(page{Status: 500}), "read /", "failed /sitemap.xml")
		r.ends(crawl(page{Body: strings.TrimSuffix(urlset(hostA+"/1"), "</urlset>")}), "read /", "read /1", "failed /sitemap.xml")
	})
}

func TestSitemapNestingIsLimited(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {}, "/sitemap.xml": index("/1"), "/1": index("/2"), "/2": index("/3", "/leaf"), "/3": index("/4"), "/leaf": {Body: urlset("/p")}, "/p": {}}
		o := r.crawl(s, crawler.WithSitemaps(true))
		r.ends(o, "read /", "read /p", "failed /3")
		assert.ErrorContains(r, r.failure(o, "/3"), "nested more than 3")
	})
}

func TestSitemapSharedBySites(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/robots.txt": {Body: "Sitemap: " + hostB + "/map"}, "/map": {Body: urlset(hostA+"/x", hostB+"/x")}, "/": {}, "/x": {}}
		assert.Len(r, r.crawlFrom([]string{hostA, hostB}, s, crawler.WithSitemaps(true)).URLs(), 4)
	})
}

func TestSeedThatIsASitemap(t *testing.T) {
	const entry = "<urlset><url><loc>" + hostA + "/docs/a</loc></url>"
	inBubble(t, func(r rig) {
		seed, s := []string{hostA + "/docs/sitemap.xml"}, site{"/docs/sitemap.xml": index("/docs/map"), "/docs/map": {Body: entry + "</urlset>"}, "/docs/a": {}}
		r.ends(r.crawlFrom(seed, s, crawler.WithSitemaps(true), crawler.WithMaxDepth(0)), "read /docs/sitemap.xml", "read /docs/a")
		r.ends(r.crawlFrom(seed, s), "read /docs/sitemap.xml")
		s["/docs/sitemap.xml"] = page{Body: entry + "<url><lo"}
		r.ends(r.crawlFrom(seed, s, crawler.WithSitemaps(true)), "failed /docs/sitemap.xml", "read /docs/a")
	})
}

func TestSitemapEntryThatIsNoURLIsReported(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {}, "/a": {}, "/sitemap.xml": {Body: "<urlset><url><loc>htps://a.test/b</loc></url><url><loc>/a</loc></url></urlset>"}}
		o := r.crawl(s, crawler.WithSitemaps(true))
		r.ends(o, "read /", "read /a", "failed /sitemap.xml")
		assert.ErrorContains(r, r.failure(o, "/sitemap.xml"), "htps://a.test/b")
	})
}

func TestItSaysWhenRobotsCannotNameTheSitemaps(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": {}, "/robots.txt": {Status: 503}}, crawler.WithSitemaps(true), crawler.WithRobots(false))
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 1)
		assert.Equal(r, hostA+"/robots.txt", failures[0].URL)
		assert.ErrorContains(r, failures[0], "status 503 Service Unavailable, so the sitemaps")
	})
}
