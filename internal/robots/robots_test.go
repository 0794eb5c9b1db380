package robots_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/internal/weburl"
)

func TestGoogleStandardCases(t *testing.T) {
	type googleCase struct {
		Robots, Agent, URL, Kind string
		Base64, Allowed          bool
	}
	// These expect no normalising of escapes, which RFC 9309 asks for.
	differsByRFC := map[int]bool{110: true, 112: true, 113: true}
	checked := 0
	for i, c := range testenv.Conformance[googleCase](t, "robots-cases.json") {
		if c.Kind != "standard" {
			continue
		}
		file := []byte(c.Robots)
		if c.Base64 {
			var err error
			file, err = base64.StdEncoding.DecodeString(c.Robots)
			require.NoError(t, err)
		}
		assert.Equal(t, c.Allowed != differsByRFC[i], robots.Parse(file, c.Agent).Allows(weburl.PathAndQuery(c.URL)), "case %d", i)
		checked++
	}
	assert.Equal(t, 124, checked)
}

func TestAllows(t *testing.T) {
	rules := robots.Parse([]byte(`
User-agent: *
Disallow: /

User-agent: other
User-agent: Crawler/2.0
Disallow: /a
Allow: /a/*/ok$
Disallow: /caf%c3%a9
Disallow: /%7Euser
Disallow: /star%2A
Disallow: /x%2Fy
Disallow: /it's
Disallow: /robots.txt
`), "crawler")
	for target, want := range map[string]bool{
		"/": true, "/a": false, "/A": true, "/a/b/c/ok": true, "/a/b/ok?": false, "/caf%C3%A9": false, "/~user": false,
		"/star*": false, "/stars": true, "/x/y": true, "/x%2fy": false, "/it%27s": false, "/robots.txt": true,
	} {
		assert.Equal(t, want, rules.Allows(target), target)
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	const clean = "User-agent: *\nDisallow: /no\nCrawl-delay: 1.5\nSitemap: /s.xml\n"
	want := robots.Rules{Paths: []byte("-/no\n"), Sitemaps: []byte("/s.xml\n"), Delay: 1500 * time.Millisecond}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, file := range []string{
		clean, "\uFEFF" + clean, utf16,
		strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		strings.ReplaceAll(clean, "\n", "# note\r"),
		strings.NewReplacer("Disallow:", "\tDISALLOW :", "1.5", "1,5").Replace(clean),
	} {
		assert.Equal(t, want, robots.Parse([]byte(file), "crawler"), "%q", file)
	}
}

func TestCrawlDelayBelongsToItsGroup(t *testing.T) {
	const file = "User-agent: slowbot\nCrawl-delay: 60\n\nUser-agent: *\nCrawl-delay: 1\nDisallow: /no\n"
	assert.Equal(t, time.Second, robots.Parse([]byte(file), "crawler").Delay)

	const after = "User-agent: *\nCrawl-delay: 1\n\nUser-agent: badbot\nDisallow: /\n"
	rules := robots.Parse([]byte(after), "crawler")
	assert.Equal(t, time.Second, rules.Delay)
	assert.False(t, rules.Allows("/"), "RFC 9309: a record other than a rule does not end a group")
}

func TestEachAgentHasItsOwnCrawlDelay(t *testing.T) {
	for file, seconds := range map[string]time.Duration{
		"User-agent: *\nCrawl-delay: 1\nUser-agent: OtherBot\nCrawl-delay: 120":               1,
		"User-agent: *\nCrawl-delay: 1\nUser-agent: OtherBot\nDisallow: /x\nCrawl-delay: 120": 1,
		"User-agent: crawler\nCrawl-delay: 2\nUser-agent: *\nCrawl-delay: 120":                2,
		"User-agent: crawler\nUser-agent: OtherBot\nDisallow: /x\nCrawl-delay: 3":             3,
		"User-agent: OtherBot\nCrawl-delay: 120\nUser-agent: *\nDisallow: /x":                 0,
	} {
		assert.Equal(t, seconds*time.Second, robots.Parse([]byte(file), "crawler").Delay, file)
	}
}

func TestTokenWithinABrowsersName(t *testing.T) {
	const chrome = "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Mobile Safari/537.36"
	for _, agent := range []string{
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; MyBot/1.1)",
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); Compatible;MyBot; +https://a.test/1",
		"Mozilla/5.0 (compatible; MSIE 9.0; Trident/5.0; MyBot/1.1)",
		chrome + " MyBot/1.1", chrome + " (MyBot/0.1; +https://a.test)", chrome + " MyBot",
	} {
		assert.Equal(t, "MyBot", robots.Token(agent), agent)
	}
	assert.Equal(t, "Mozilla", robots.Token(chrome))
}

func TestOnlyWholeLinesWithinTheLimitCount(t *testing.T) {
	head := "User-agent: *\nDisallow: /first\n"
	file := head + strings.Repeat("\n", robots.MaxParsed-len(head)-len("Disallow: /")) + "Disallow: /last\n"
	rules := robots.Parse([]byte(file), "crawler")
	assert.False(t, rules.Allows("/first"))
	assert.True(t, rules.Allows("/other"))
}

func TestToken(t *testing.T) {
	assert.Equal(t, "my-bot", robots.Token("my-bot/1.0 (+https://a.test)"))
	assert.Equal(t, "MyBot", robots.Token("Mozilla/5.0 (compatible; MyBot/2.1; +https://a.test)"))
}

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a*b$\nCrawl-delay: 1e999\nSitemap: x", "/a%")
	f.Add("\xff\xfeU\x00", "/")
	f.Add("user-agent: *\ncrawl-delay: NaN\ndisallow: %0A", "/\n")
	f.Fuzz(func(t *testing.T, file, target string) {
		rules := robots.Parse([]byte(file), "crawler")
		require.GreaterOrEqual(t, rules.Delay, time.Duration(0))
		require.Regexp(t, `^([+-][!-~]+\n)*$`, string(rules.Paths))
		if !strings.Contains("\n"+string(rules.Paths), "\n-") {
			require.True(t, rules.Allows(target))
		}
	})
}

func FuzzMatchAgreesWithRegexp(f *testing.F) {
	f.Add("a*b*a", "abba", true)
	f.Add("*ab*ab", "ab", false)
	f.Add(strings.Repeat("*a", 30)+"b", strings.Repeat("a", 100), false)
	f.Fuzz(func(t *testing.T, pattern, path string, anchored bool) {
		if !regexp.MustCompile(`^[a-z/*]*$`).MatchString(pattern) || !regexp.MustCompile(`^[a-z/]*$`).MatchString(path) {
			return
		}
		if anchored {
			pattern += "$"
		}
		want := regexp.MustCompile("^/" + strings.ReplaceAll(pattern, "*", ".*")).MatchString("/" + path)
		require.Equal(t, want, !robots.Parse([]byte("user-agent: *\ndisallow: /"+pattern), "x").Allows("/"+path))
	})
}
