package cookies_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/cookies"
)

func set(t testing.TB, jar http.CookieJar, address string, lines ...string) {
	cookies.Receive(jar, mustParse(t, address), http.Header{"Set-Cookie": lines})
}

func TestServersCookieReplacesTheUsers(t *testing.T) {
	jar := cookies.NewJar()
	assert.Equal(t, "sid=old;theme=dark", sent(t, jar, "https://a.test/", "sid=old;theme=dark"))
	set(t, jar, "https://a.test/", "sid=new")
	assert.Equal(t, "theme=dark; SID=1; sid=new", sent(t, jar, "https://a.test/", "sid=old;theme=dark", "SID=1"))
	assert.Equal(t, "sid=old", sent(t, jar, "https://b.test/", "sid=old"))
}

func TestFloodKeepsTheLoginAndTheNewestCookie(t *testing.T) {
	for _, size := range []int{1, 100, 2000} {
		jar := cookies.NewJar()
		set(t, jar, "https://www.a.test/", "first=1")
		for i := range 500 {
			newest := fmt.Sprintf("c%d=%s", i, strings.Repeat("x", size))
			set(t, jar, "https://www.a.test/", newest+[]string{"", "; Domain=a.test"}[i%2])
			if i == 250 {
				set(t, jar, "https://www.a.test/", "login=1; HttpOnly")
			}
			header := sent(t, jar, "https://www.a.test/", "given="+strings.Repeat("x", 500))
			require.LessOrEqual(t, len(header), 8000)
			require.LessOrEqual(t, strings.Count(header, ";"), 2*180)
			require.Contains(t, header, "first=1")
			require.Contains(t, header, newest)
			require.Equal(t, i >= 250, strings.Contains(header, "login=1"))
		}
	}
}

func TestFullJarForgetsTheDomainsUsedLongestAgo(t *testing.T) {
	jar := cookies.NewJar()
	set(t, jar, "https://busy.test/", "a=1")
	big := "a=" + strings.Repeat("x", 4000)
	const sites = 5000
	for i := range sites {
		set(t, jar, fmt.Sprintf("https://s%d.test/", i), big)
		require.Equal(t, "a=1", sent(t, jar, "https://busy.test/"))
	}
	kept := 0
	for i := range sites {
		kept += len(sent(t, jar, fmt.Sprintf("https://s%d.test/", i)))
	}
	assert.Less(t, kept, 16<<20)
	assert.Empty(t, sent(t, jar, "https://s0.test/"))
	assert.Equal(t, big, sent(t, jar, fmt.Sprintf("https://s%d.test/", sites-1)))
}

func TestCookiesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jar := cookies.NewJar()
		set(t, jar, "https://a.test/", "short=1; Max-Age=60", "session=1")
		assert.Equal(t, "short=1; session=1", sent(t, jar, "https://a.test/"))
		time.Sleep(time.Minute)
		assert.Equal(t, "session=1", sent(t, jar, "https://a.test/"))
	})
}

func TestSecureCookiesAndAddresses(t *testing.T) {
	jar := cookies.NewJar()
	set(t, jar, "https://a.test/", "__Host-a=1; Secure; Path=/", `plain="1"`)
	assert.Equal(t, []*http.Cookie{{Name: "__Host-a", Value: "1"}, {Name: "plain", Value: "1", Quoted: true}}, jar.Cookies(mustParse(t, "https://a.test")))
	assert.Equal(t, `plain="1"`, sent(t, jar, "http://a.test/"))

	set(t, jar, "http://127.0.0.1:81/", "secure=1; Secure", "own=1; Domain=127.0.0.1", "part=1; Domain=0.1")
	assert.Equal(t, "secure=1; own=1", sent(t, jar, "http://127.0.0.1:82/"))
}

func TestPlainHTTPLeavesASecureCookieAlone(t *testing.T) {
	jar := cookies.NewJar()
	set(t, jar, "https://a.test/", "sid=user; Secure; Domain=a.test")
	set(t, jar, "http://www.a.test/docs/", "sid=host", "sid=domain; Domain=a.test; Path=/", "other=1")
	assert.Equal(t, "other=1; sid=user", sent(t, jar, "https://www.a.test/docs/"))
	set(t, jar, "https://a.test/", "sid=plain; Domain=a.test")
	assert.Equal(t, "sid=plain", sent(t, jar, "http://a.test/"))
}
