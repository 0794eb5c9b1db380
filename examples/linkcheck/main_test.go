package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestEveryLinkingPageIsNamed(t *testing.T) {
	network := crawlertest.NewRecorder(demo)
	site, err := survey(t.Context(), network, "https://blog.test/")
	require.NoError(t, err)
	report, broken := site.report()
	assert.Equal(t, `broken: https://blog.test/gone: "status 404 Not Found"
  linked from https://blog.test/
  linked from https://blog.test/post
broken: https://blog.test/old -> https://blog.test/gone: "status 404 Not Found"
  linked from https://blog.test/about
  linked from https://blog.test/post
broken: https://friend.test/lost: "status 404 Not Found"
  linked from https://blog.test/post
3 of 6 links are broken
`, report)
	assert.Equal(t, 3, broken)
	assert.Equal(t, 1, network.Count("https://friend.test/"))
	assert.Zero(t, network.Count("https://friend.test/not-our-problem"))
}

func TestAwkwardLinks(t *testing.T) {
	network := crawlertest.NewRecorder(crawlertest.Site{
		"/robots.txt":       {Body: "User-agent: *\nDisallow: /private"},
		"https://a.test/":   {Body: `<a rel="nofollow" href="/shy"></a>`, Links: []string{"/ping", "/pong", "/cookie", "/private", "/out"}},
		"https://old.test/": {Redirect: "https://a.test/"},
		"/ping":             {Redirect: "/pong"},
		"/pong":             {Redirect: "/ping"},
		"/cookie":           crawlertest.Sequence(crawlertest.Page{Redirect: "/cookie"}, crawlertest.Page{}),
		"/out":              {Redirect: "https://b.test/"},
		"https://b.test/":   {Links: []string{"/deeper"}},
	})
	site, err := survey(t.Context(), network, "https://old.test/")
	require.NoError(t, err)
	report, broken := site.report()
	assert.Equal(t, 3, broken, report)
	for _, line := range []string{"broken: https://a.test/ping", "broken: https://a.test/pong", "broken: https://a.test/shy", "not checked: https://a.test/private"} {
		assert.Contains(t, report, line)
	}
	assert.Zero(t, network.Count("https://b.test/deeper"))

	_, err = survey(t.Context(), network, "https://a.test/missing")
	assert.ErrorIs(t, err, crawler.ErrNoPages)
}
