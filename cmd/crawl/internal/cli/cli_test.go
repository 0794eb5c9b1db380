package cli

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

func TestStallIsAnnouncedLessAndLessOften(t *testing.T) {
	announcements := func(heard ...warning) (at []time.Duration) {
		s := stallWatch{patience: firstStall}
		for _, w := range heard {
			s.hear(w)
		}
		for now := stallCheck; now <= 30*time.Minute; now += stallCheck {
			if s.check(crawler.Stats{Queued: 1}) != "" {
				at = append(at, now)
			}
		}
		return at
	}
	unexplained := []time.Duration{10 * time.Second, time.Minute, 6 * time.Minute}
	down := warning{kind: hook.HostDown, host: "a.test", wait: time.Hour}
	assert.Equal(t, unexplained, announcements())
	assert.Empty(t, announcements(down))
	assert.Equal(t, unexplained, announcements(down, warning{kind: hook.HostBack, host: "a.test"}))

	slow := stallWatch{patience: firstStall}
	slow.hear(warning{kind: hook.CrawlDelay, host: "a.test", wait: 30 * time.Second})
	for second := range 600 {
		assert.Empty(t, slow.check(crawler.Stats{Read: second / 31}))
	}
}

func TestRepeatsLoseNoCountAndStayBounded(t *testing.T) {
	var r repeats
	var shown int
	var totals []string
	for host := range 2 * maxCauses {
		for port := range 5 {
			reset := &net.OpError{Op: "read", Source: &net.TCPAddr{Port: port}, Err: syscall.ECONNRESET}
			show, lines := r.add(&crawler.Error{URL: fmt.Sprintf("http://h%d.test/", host), Err: reset})
			if totals = append(totals, lines...); show {
				shown++
			}
		}
	}
	assert.LessOrEqual(t, len(r.counts), maxCauses)
	assert.Equal(t, 2*maxCauses*shownPerCause, shown)
	assert.Equal(t, 2*maxCauses, strings.Count(strings.Join(append(totals, r.flush()...), "\n"), "2 more URLs"))
}

func TestCountsStayBounded(t *testing.T) {
	l, v := newLeftOut(&reach{}, nil), newVariantWatch(nil, nil)
	var warned int
	for i := range maxCountedURLs + 10 {
		link := fmt.Sprint("http://a.test/", i)
		l.add(hook.OutOfScope, link)
		assert.False(t, v.passesLimit(link))
		if i%50 == 0 && v.passesLimit("http://a.test/calendar") {
			warned++
		}
	}
	assert.Equal(t, "at least 100000 URLs out of scope (--scope)", l.summary(1))
	assert.False(t, v.counts.Has(maphash.String(v.seed, "http://a.test/0")), "the oldest path is forgotten")
	assert.Equal(t, 1, warned)
}

func TestPathsThatTakeTurnsAreAllWatched(t *testing.T) {
	v := newVariantWatch(nil, nil)
	var warned int
	for range manyVariants + 1 {
		for path := range 100 {
			if v.passesLimit(fmt.Sprint("http://a.test/", path)) {
				warned++
			}
		}
	}
	assert.Equal(t, 1, warned)
}

func TestLogsOut(t *testing.T) {
	for want, links := range map[bool][]string{
		true: {
			"/logout", "/users/sign_out", "/Account/LogOff/", "/logout.php?x=1", "/doku.php?id=a&do=logout&sectok=1", "/?logout",
			"/wp-login.php?action=logout", "/wiki/Special:UserLogout", "/index.php?title=Special%3AUserLogout&a=b", "/?q=user/logout",
		},
		false: {"/blog/how-to-logout", "/search?q=logout", "/catalogout", "/logout.png", "/doku.php?id=logout", "/logouts", "/login"},
	} {
		for _, link := range links {
			u, err := url.Parse(link)
			require.NoError(t, err)
			assert.Equal(t, want, logsOut(u), link)
		}
	}
}

func TestDropParams(t *testing.T) {
	drop, err := dropParams([]string{"sid", "utm_*", "f[x]"})
	require.NoError(t, err)
	for given, want := range map[string]string{
		"/?sid=1":                        "/",
		"/?sid":                          "/",
		"/?b=%2f&utm_a=1&a&&sid=2&b=+":   "/?b=%2f&a&&b=+",
		"/?side=1&xsid=2&a=sid&SID=3":    "/?side=1&xsid=2&a=sid&SID=3",
		"/?f%5Bx%5D=1&%zz=2":             "/?%zz=2",
		"/a%2Fb;sid=1;v=2/c;sid=3?sid=4": "/a%2Fb;v=2/c",
		"/a%3Bsid=1":                     "/a%3Bsid=1",
	} {
		assert.Equal(t, "http://a.test"+want, weburl.Normalizer(drop).Apply("http://a.test"+given))
	}
}

func TestRemedies(t *testing.T) {
	missing := fmt.Errorf("%w (%w)", &net.DNSError{Name: "typo.test", IsNotFound: true}, crawler.ErrRobotsUnreachable)
	s := &settings{}
	assert.EqualError(t, s.explain(&crawler.Error{Err: missing}), "no such host: typo.test; check the spelling")
	assert.EqualError(t, s.explain(&crawler.Error{Err: errors.New("other")}), "other")
	assert.Equal(t, `'http://a.test/?a=$(b)&c='\'''`, shellWord(`http://a.test/?a=$(b)&c='`))
}
