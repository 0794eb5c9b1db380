package linkcheck_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/ext/linkcheck/linkchecktest"
)

func written(t *testing.T, write func(io.Writer) error) string {
	var b strings.Builder
	require.NoError(t, write(&b))
	return b.String()
}

func TestTextIsGroupedByPage(t *testing.T) {
	gone := errors.New("gone")
	report := linkcheck.Report{Broken: []linkcheck.Problem{
		{URL: "/x", Err: gone, Referrers: []linkcheck.Referrer{{File: "a.html", Line: 10}, {URL: "https://a.test/", Line: 3}}},
		{URL: "/y", Err: gone, Referrers: []linkcheck.Referrer{{File: "a.html", Line: 9}, {File: "b.html", Line: 1}}},
		{URL: "https://b.test/", Err: gone},
	}}
	for i := range 7 {
		report.Unchecked = append(report.Unchecked, linkcheck.Problem{
			URL: fmt.Sprint("/", i), Err: errors.New("busy"), Referrers: []linkcheck.Referrer{{File: "c.html", Line: 2}},
		})
	}
	assert.Equal(t, `a.html:9: /y: gone
a.html:10: /x: gone

b.html:1: /y: gone

https://a.test/
  line 3: /x: gone

https://b.test/
  https://b.test/: gone

7 unchecked: busy
  /0 (c.html:2)
  /1 (c.html:2)
  /2 (c.html:2)
  /3 (c.html:2)
  /4 (c.html:2)
  and 2 more
`, written(t, report.WriteText))
	assert.Empty(t, written(t, linkcheck.Report{}.WriteText))
}

func TestABriefReportListsAURLOfManyPagesOnce(t *testing.T) {
	site := files{}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		site[name+".html"] = "<a href=footer>\n<a href=footer>"
	}
	site["a.html"] += "<a href=rare>\n<a href=rare>\n<a href=rare>\n<a href=rare>"
	report := checkFolder(t, linkcheck.Folder{FS: site.fs()})
	assert.Equal(t, `a.html:2: file:///rare: status 404 Not Found
a.html:3: file:///rare: status 404 Not Found
a.html:4: file:///rare: status 404 Not Found
a.html:5: file:///rare: status 404 Not Found

file:///footer: status 404 Not Found
  a.html:1
  b.html:1
  c.html:1
  and 7 more, on 5 pages in all
`, written(t, report.WriteBrief))
	for _, write := range []func(io.Writer) error{report.WriteText, report.WriteGitHub, report.WriteJUnit} {
		assert.Contains(t, written(t, write), "e.html:2")
	}
}

func TestJUnitHasTheReasonInItsText(t *testing.T) {
	site := files{"index.html": "<a href=gone><a href=#/route>"}
	junit := written(t, checkFolder(t, linkcheck.Folder{FS: site.fs()}).WriteJUnit)
	assert.Contains(t, junit, `">status 404 Not Found&#xA;index.html:1</failure>`)
	assert.Regexp(t, `">its fragment is a route.*&#xA;index.html:1</skipped>`, junit)

	report, err := linkcheck.Check(t.Context(), linkcheck.Options{})
	require.Error(t, err)
	assert.Contains(t, written(t, report.WriteJUnit), `">`+err.Error()+"</error>")
}

func TestASitesTextStaysText(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{FS: files{
		"::a,b\n%0A.html": "<meta charset=utf-8><a href='htps://x\n::warning::y\x1b[2J\u202e]]></failure>&amp;\"%0A'><a href='##[error]z'>",
	}.fs()})
	require.Len(t, report.Broken, 2)

	text := written(t, report.WriteText)
	assert.Equal(t, 2, strings.Count(text, "\n"))
	assert.NotRegexp(t, "(?m)^::|##\\[|[\x1b\u202e]", text)

	lines := strings.Split(strings.TrimSpace(written(t, report.WriteGitHub)), "\n")
	require.Len(t, lines, 2)
	for _, line := range lines {
		assert.True(t, strings.HasPrefix(line, `::error file=\x3a%3Aa%2Cb\n%250A.html,line=`), line)
		assert.NotContains(t, line, "%0A")
	}

	var junit struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name string `xml:"name,attr"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(written(t, report.WriteJUnit)), &junit))
	assert.Equal(t, []int{3, 2}, []int{junit.Suite.Tests, junit.Suite.Failures})
	assert.Equal(t, `htps://x\n::warning::y\x1b[2J\u202e]]></failure>&"%0A`, junit.Suite.Cases[2].Name)
}

// A spy keeps the failures that would fail a test.
type spy struct {
	testing.TB
	failures []string
}

func (s *spy) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func failuresOf(t *testing.T, test func(testing.TB)) string {
	s := &spy{TB: t}
	test(s)
	return strings.Join(s.failures, "\n")
}

func TestHelpersFailTheTestWithTheReport(t *testing.T) {
	folder := func(site files) string {
		return failuresOf(t, func(tb testing.TB) { linkchecktest.Folder(tb, linkcheck.Folder{FS: site.fs()}, linkcheck.Options{}) })
	}
	assert.Empty(t, folder(files{"index.html": "<a href=/>"}))
	assert.Contains(t, folder(files{"index.html": "\n<a href=/gone>"}), "index.html:2: file:///gone: status 404")
	assert.Contains(t, folder(files{}), "no HTML file")

	site := crawlertest.Site{
		"/robots.txt": {Body: "User-agent: *\nDisallow: /"},
		"/":           linking("https://a.test/gone"),
		"/admin":      linking("/error"),
		"/error":      {Status: http.StatusInternalServerError},
	}
	handler := func(h http.Handler, seeds ...string) string {
		return failuresOf(t, func(tb testing.TB) { linkchecktest.Handler(tb, h, linkcheck.Options{Fetcher: offline(t)}, seeds...) })
	}
	assert.Empty(t, handler(site))
	assert.Contains(t, handler(site, "/admin"), "line 1: https://site.test/error: status 500")
	assert.Contains(t, handler(site, home), "line 1: https://a.test/gone: status 404")
	assert.Contains(t, handler(http.NotFoundHandler()), "no page could be read")
	assert.Contains(t, failuresOf(t, func(tb testing.TB) {
		fails := crawler.WithHeaderFunc(func(context.Context, string, http.Header) error { return errors.New("##[error]x") })
		linkchecktest.Handler(tb, site, linkcheck.Options{Crawl: []crawler.Option{fails}})
	}), `#\x23[error]x`, "a runner must find no command in the error")
}
