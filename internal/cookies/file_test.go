package cookies_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler/internal/cookies"
)

func mustParse(t testing.TB, address string) *url.URL {
	u, err := url.Parse(address)
	require.NoError(t, err)
	return u
}

// sent returns the Cookie header of a request that starts with the given ones.
func sent(t testing.TB, jar http.CookieJar, address string, given ...string) string {
	h := http.Header{"Cookie": given}
	cookies.Send(jar, mustParse(t, address), h)
	return h.Get("Cookie")
}

const file = "# Netscape HTTP Cookie File\n\n" +
	"#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tsid\t{\"ok\":1}\n" +
	"a.test\tFALSE\t/docs\tTRUE\t99999999999.5\tsafe\t\"a b\"\n" +
	"A.test:8080\tfalse\t/\tFalse\t\tempty\t\n" +
	"a.test\tFALSE\t/\tFALSE\t1\told\t1\n" +
	".test\tTRUE\t/\tFALSE\t0\teveryone\t1\n" +
	"::1\tFALSE\t/\tFALSE\t-1\tlocal\tcafé\n"

func TestLoadTakesAFileAsItIsSaved(t *testing.T) {
	crlf := strings.ReplaceAll(file, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": file, "CRLF": crlf, "UTF-16": utf16, "CR": strings.ReplaceAll(file, "\n", "\r"),
		"BOM":         "\ufeff" + strings.TrimPrefix(file, "# Netscape HTTP Cookie File\n\n"),
		"blanks":      strings.ReplaceAll(file, "\n", " \n \t\n"),
		"lower case":  strings.ReplaceAll(file, "HttpOnly", "httponly"),
		"no last end": strings.TrimSpace(file),
	} {
		loaded, err := cookies.Load(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, 1, loaded.Expired, name)
		jar := loaded.Jar
		assert.Equal(t, `safe="a b"; sid={"ok":1}; empty=`, sent(t, jar, "https://a.test/docs/x"), name)
		assert.Equal(t, `sid={"ok":1}; empty=`, sent(t, jar, "http://a.test/docs/x"), name)
		assert.Equal(t, `sid={"ok":1}`, sent(t, jar, "https://www.a.test/docs/x"), name)
		assert.Equal(t, `local=café`, sent(t, jar, "http://[::1]:81"), name)
		assert.Empty(t, sent(t, jar, "https://b.test/"), name)
	}
}

func TestLoadNamesTheFault(t *testing.T) {
	var crowd strings.Builder
	for i := range 200 {
		fmt.Fprintf(&crowd, "a.test\tTRUE\t/\tFALSE\t0\tc%d\ts3cret\n", i)
	}
	for text, want := range map[string]string{
		"a.test TRUE / FALSE 0 sid s3cret":                           "line 3: a Netscape cookies.txt has 7 fields with tabs",
		`[{"name":"sid","value":"s3cret"}]`:                          "line 3: this looks like JSON",
		"https://a.test\tTRUE\t/\tFALSE\t0\tsid\ts3cret":             "line 3: field 1",
		"a.test\tyes\t/\tFALSE\t0\tsid\ts3cret":                      "line 3: field 2",
		"a.test\tTRUE\tdocs\tFALSE\t0\tsid\ts3cret":                  "line 3: field 3",
		"a.test\tTRUE\t/\t0s\t0\tsid\ts3cret":                        "line 3: field 4",
		"a.test\tTRUE\t/\tFALSE\tsoon\tsid\ts3cret":                  "line 3: field 5",
		"a.test\tTRUE\t/\tFALSE\t0\tsid\ts3cret;x":                   "line 3: the cookie has a semicolon",
		"a.test\tTRUE\t/\tFALSE\t0\ta\t" + strings.Repeat("x", 4096): "line 3: the cookie is longer",
		"a.test\tTRUE\t/\tFALSE\t1\tsid\ts3cret":                     "has expired",
		crowd.String():                                               "line 183: \"a.test\" has more than 180",
		strings.Repeat("#", 5<<20):                                   "larger than 4 MiB",
	} {
		_, err := cookies.Load(strings.NewReader("# comment\r\n\r\n" + text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestLoadSkipsCookiesThatCannotBeSent(t *testing.T) {
	for line, want := range map[string]string{
		"b.test\tTRUE\t/\tFALSE\t0\t\t":                                "neither a name nor a value",
		"b.test\tTRUE\t/\tFALSE\t0\tbig\t" + strings.Repeat("x", 5000): "longer than 4096",
		"b.test\tTRUE\t/\tFALSE\t0\tlist\ts3cret;x":                    "semicolon",
		"b.test\tTRUE\t/\tFALSE\t0\ttabbed\ts3cret\tx":                 "control character",
		"b.test\tTRUE\tdocs\tFALSE\t0\tsid\ts3cret":                    "field 3",
		"\tFALSE\t/home/me\tFALSE\t0\tof-a-file\ts3cret":               "field 1",
		"#HttpOnly_\tFALSE\t/\tFALSE\t0\tof-a-file\ts3cret":            "field 1",
	} {
		loaded, err := cookies.Load(strings.NewReader(line + "\n\ta.test\tFALSE\t/\tFALSE\t0\tsid\t42\n" + line))
		require.NoError(t, err, want)
		assert.Equal(t, 2, loaded.Skipped, want)
		assert.Regexp(t, "^line 1: .*"+want, loaded.FirstSkip.Error())
		assert.NotContains(t, loaded.FirstSkip.Error(), "s3cret")
		assert.Equal(t, "sid=42", sent(t, loaded.Jar, "http://a.test/"), want)
		assert.Empty(t, sent(t, loaded.Jar, "http://b.test/docs"), want)
	}
}

func TestFileWithNoCookieIsRefused(t *testing.T) {
	for _, text := range []string{"", "# Netscape HTTP Cookie File\n\n"} {
		_, err := cookies.Load(strings.NewReader(text))
		assert.ErrorContains(t, err, "no cookie")
	}
}
