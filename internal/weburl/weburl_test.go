package weburl

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
)

type platformCase struct {
	Input, Base, Protocol, Host, Pathname, Href string
}

func (c *platformCase) UnmarshalJSON(data []byte) error {
	if data[0] == '"' { // a comment
		return nil
	}
	type plain platformCase
	return json.Unmarshal(data, (*plain)(c))
}

func isWeb(s string) bool {
	return regexp.MustCompile(`(?i)^[\x00-\x20]*https?:`).MatchString(s)
}

// want is the standard's answer with the deliberate differences applied.
func (c platformCase) want() string {
	withoutFragment, _, _ := strings.Cut(c.Href, "#")
	_, query, hasQuery := strings.Cut(withoutFragment, "?")
	var path strings.Builder
	for i, r := range c.Pathname {
		switch {
		case r == '|':
			path.WriteString("%7C")
		case r == '%' && (i+2 >= len(c.Pathname) || !isHex(c.Pathname[i+1]) || !isHex(c.Pathname[i+2])):
			path.WriteString("%25")
		default:
			path.WriteRune(r)
		}
	}
	if hasQuery {
		query = "?" + query
	}
	return c.Protocol + "//" + c.Host + path.String() + query
}

func TestWebPlatformCases(t *testing.T) {
	passed, total := 0, 0
	for _, c := range testenv.Conformance[platformCase](t, "urltestdata.json") {
		if !isWeb(c.Input) && !isWeb(c.Base) && !isWeb(c.Href) {
			continue
		}
		total++
		got, err := Base{}.Rebase(c.Base).Resolve(c.Input)
		// A failure has no Href. Like a URL of another scheme, it must be refused.
		if isWeb(c.Href) && got == c.want() || !isWeb(c.Href) && err != nil {
			passed++
		} else {
			t.Logf("%q against %q: got %q, %v; the standard says %q", c.Input, c.Base, got, err, c.Href)
		}
	}
	t.Logf("%d of %d pass", passed, total)
	assert.GreaterOrEqual(t, passed, 475)
	assert.Equal(t, 482, total)
}

func TestResolve(t *testing.T) {
	base := NewBase("https://a.test/d/p?q", nil)
	for ref, want := range map[string]string{
		"k":                        "https://a.test/d/k",
		"../../../k":               "https://a.test/k",
		" /b\nc#top ":              "https://a.test/bc",
		`\x\y`:                     "https://a.test/x/y",
		"/a #top":                  "https://a.test/a%20",
		"?x=é y":                   "https://a.test/d/p?x=%C3%A9%20y",
		"?x=100%":                  "https://a.test/d/p?x=100%",
		"100%.html":                "https://a.test/d/100%25.html",
		"/a%2Fb|c^":                "https://a.test/a%2Fb%7Cc%5E",
		"/%7e/A//b":                "https://a.test/%7e/A//b",
		"HTTP://Bücher.test:80":    "http://xn--bcher-kva.test/",
		"//me:secret@b.test/":      "https://b.test/",
		"http://0x7f.1/":           "http://127.0.0.1/",
		"mailto:me@a.test":         "",
		"file:///etc/passwd":       "",
		"fi\nle:///etc/passwd":     "",
		"http://[bad":              "",
		"http://a.test:99999/port": "",
	} {
		got, err := base.Resolve(ref)
		assert.Equal(t, want, got, "%q", ref)
		assert.Equal(t, want == "", err != nil, "%q: %v", ref, err)
	}
}

func TestOnlyAFileNamesAFile(t *testing.T) {
	_, err := NewBase("https://a.test/", nil).Rebase("file:///etc/").Resolve("passwd")
	assert.Error(t, err)

	local := NewBase("file:///d/p.html", nil)
	got, err := local.Resolve("../x.html")
	require.NoError(t, err)
	assert.Equal(t, "file:///x.html", got)
	_, err = local.Resolve("//elsewhere/x.html")
	assert.ErrorIs(t, err, ErrScheme)
}

func TestLongReferenceIsNeverPassedOffAsWhole(t *testing.T) {
	for _, ref := range []string{strings.Repeat("a", MaxLength), strings.Repeat("é", MaxLength), strings.Repeat("../", MaxLength) + "x"} {
		got, err := NewBase("https://a.test/", nil).Resolve(ref)
		require.NoError(t, err)
		assert.True(t, TooLong(got))
		assert.LessOrEqual(t, len(got), MaxLength+len(tooLongMark))
		_, err = url.Parse(got)
		assert.NoError(t, err)
	}
}

func FuzzPlainAgreesWithStandard(f *testing.F) {
	for _, base := range []string{"http://a.test/", "https://a.test:8080/d/e/p?q/r", "http://[::1]/d//p", "file:///d/p", "file://h/c:/p"} {
		for _, ref := range []string{
			"", "k", "./k", "../k", "../../../k", ".././k", "..//k", ".//k", "/k/../l", "/.x", "?q", "?", "k?a/../b", "%2e%2E/k", "%41%", "12:30",
			"a:b", "http:k", "//b.test", "http://b.test/k", "https://b.test:443/", "http://1.2.3.4:81/", "http://1.2.3/", "http://a.0x1/",
			"http://xn--a/", "http://a..b/", "http://-a-.b/", "http://b.test:/", "http://b.test:080/", "http://u@b.test/", "http:///k",
		} {
			f.Add(base, ref)
		}
	}
	f.Fuzz(func(t *testing.T, page, ref string) {
		page, _, err := ParseSeed(page)
		if err != nil || TooLong(page) {
			return
		}
		base := NewBase(page, nil)
		want, err := base.resolveStandard(ref)
		if got, ok := base.resolvePlain(ref); ok {
			require.NoError(t, err)
			require.Equal(t, want, capLength(got, false))
		}
		if err == nil {
			require.False(t, strings.ContainsFunc(want, func(r rune) bool { return r <= ' ' || r > '~' }), "%q", want)
		}
	})
}
