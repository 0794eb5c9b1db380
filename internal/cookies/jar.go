// Package cookies keeps cookies as a browser does: it sends them back as they
// were set, and it forgets some when there are too many. net/http does neither.
// It drops or quotes values that real sites use, and its jar has no bound.
//
// [Load] makes a jar of a Netscape cookies.txt, for the HTTPFetcher's Client.
//
// Domains, paths, dates, Secure and the name prefixes follow RFC 6265bis, and a test
// compares the headers with Chromium's. SameSite is ignored. When some cookies must
// go, HttpOnly cookies and those from a file go last. A jar of the caller's gets the
// same parsing and the same header, but only the limit on the size of one cookie.
package cookies

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/crawler/crawler/internal/lru"
)

const (
	maxCookieBytes = 4096     // This limits a name and its value together, as in browsers.
	maxPerDomain   = 180      // Chromium has the same limit.
	maxHeaderBytes = 8000     // nginx and Apache refuse a header line of about 8,190 bytes.
	maxJarBytes    = 16 << 20 // Past this, the domains that were used longest ago are forgotten.
	cookieCost     = 128      // A cookie takes about this many bytes besides its text.
)

// A Jar is a bounded [http.CookieJar]. It is safe for concurrent use.
type Jar struct {
	mu      sync.Mutex
	domains map[string][]*cookie // Each list has its oldest cookie first. The map is bounded by used.
	used    *lru.Set[string]
	added   uint64 // The number of cookies that have been added so far.
}

// A cookie does not change once it is in a jar.
type cookie struct {
	name, value  string // The value includes its quotes, if it has any.
	domain, path string
	subdomains   bool
	secure       bool
	likelyLogin  bool      // It is HttpOnly, or it came from the user's file.
	expires      time.Time // It is zero for a cookie that lasts as long as the jar.
	order        uint64    // An older cookie has a lower number.
}

// NewJar returns an empty Jar.
func NewJar() *Jar {
	j := &Jar{domains: map[string][]*cookie{}}
	j.used = lru.New(maxJarBytes, func(domain string) { delete(j.domains, domain) })
	return j
}

// SetCookies implements [http.CookieJar]. It ignores cookies that u may not set.
func (j *Jar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	host := canonicalHost(u.Hostname())
	now := time.Now()
	for _, set := range cookies {
		c := accept(u, host, set, now)
		if c == nil {
			continue
		}
		if isSecure(u.Scheme, host) || !j.shadowsSecure(c, now) {
			j.add(c, now)
		}
	}
}

// shadowsSecure reports whether c would replace or hide a Secure cookie of its own
// domain or one above. A response over plain HTTP may not do that.
func (j *Jar) shadowsSecure(c *cookie, now time.Time) bool {
	for domain := c.domain; domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		if slices.ContainsFunc(j.domains[domain], func(old *cookie) bool {
			return old.secure && old.name == c.name && old.coversPath(c.path) && !old.expired(now)
		}) {
			return true
		}
	}
	return false
}

// accept applies the rules of RFC 6265bis, section 5.7. It returns nil if they
// refuse the cookie. host is that of u, in canonical form.
func accept(u *url.URL, host string, set *http.Cookie, now time.Time) *cookie {
	// The text is copied, so that a cookie does not keep a whole header in memory.
	c := &cookie{
		name: strings.Clone(set.Name), value: strings.Clone(wireValue(set)),
		domain: strings.Clone(host), path: strings.Clone(set.Path),
		secure: set.Secure, likelyLogin: set.HttpOnly, expires: set.Expires,
	}
	if set.MaxAge != 0 {
		const maxAge = 400 * 24 * 60 * 60 // Browsers keep a cookie for 400 days at most.
		c.expires = now.Add(time.Duration(max(-1, min(set.MaxAge, maxAge))) * time.Second)
	}
	if !strings.HasPrefix(c.path, "/") {
		path := u.EscapedPath()
		c.path = strings.Clone(cmp.Or(path[:max(strings.LastIndex(path, "/"), 0)], "/"))
	}
	if domain := canonicalHost(strings.TrimPrefix(set.Domain, ".")); domain != "" {
		c.domain = strings.Clone(domain)
		c.subdomains = canHaveSubdomains(domain)
		isAboveHost := c.subdomains && !isAddress(host) && strings.HasSuffix(host, "."+domain)
		if domain != host && !isAboveHost {
			return nil
		}
	}
	name := strings.ToLower(c.name)
	switch {
	case len(c.name)+len(set.Value) > maxCookieBytes,
		c.secure && !isSecure(u.Scheme, host),
		strings.HasPrefix(name, "__secure-") && !c.secure,
		strings.HasPrefix(name, "__host-") && (!c.secure || c.subdomains || set.Path != "/"):
		return nil
	}
	return c
}

// add stores c in place of the cookie that has the same name, domain and path.
// If c has expired, it only removes that cookie.
func (j *Jar) add(c *cookie, now time.Time) {
	j.added++
	c.order = j.added
	list := slices.DeleteFunc(j.domains[c.domain], func(old *cookie) bool { return old.expired(now) })
	i := slices.IndexFunc(list, func(old *cookie) bool {
		return old.name == c.name && old.path == c.path && old.subdomains == c.subdomains
	})
	if i >= 0 {
		c.likelyLogin = c.likelyLogin || list[i].likelyLogin
	}
	if i >= 0 && list[i].value == c.value && !c.expired(now) {
		c.order = list[i].order // Only the attributes are new, so it keeps its age.
		list[i] = c
	} else {
		if i >= 0 {
			list = slices.Delete(list, i, i+1)
		}
		if !c.expired(now) {
			list = append(list, c)
		}
	}
	if len(list) > maxPerDomain {
		list, _ = dropOne(list)
	}
	j.keep(c.domain, list)
}

// keep stores the cookies of a domain, and marks it as the one used last.
func (j *Jar) keep(domain string, list []*cookie) {
	if len(list) == 0 {
		delete(j.domains, domain)
		j.used.Remove(domain)
		return
	}
	size := 0
	for _, c := range list {
		size += c.size()
	}
	// This copy of the name belongs to the jar, while domain may be part of a long URL.
	domain = list[0].domain
	j.domains[domain] = list
	j.used.Add(domain, size)
}

// dropOne removes the cookie that is least likely to be missed from a list that
// is in order of age. The oldest cookies often hold a session, and the next page
// often needs the newest ones, so it takes one from the middle.
func dropOne(list []*cookie) (rest []*cookie, dropped *cookie) {
	i := len(list) / 2
	for distance := range len(list)/2 + 1 {
		if before := i - distance; !list[before].likelyLogin {
			i = before
			break
		}
		if after := i + distance; after < len(list) && !list[after].likelyLogin {
			i = after
			break
		}
	}
	dropped = list[i]
	return slices.Delete(list, i, i+1), dropped
}

// Cookies implements [http.CookieJar].
func (j *Jar) Cookies(u *url.URL) (cookies []*http.Cookie) {
	for _, c := range j.matching(u, maxHeaderBytes) {
		value, quoted := unquote(c.value)
		cookies = append(cookies, &http.Cookie{Name: c.name, Value: value, Quoted: quoted})
	}
	return cookies
}

// matching returns the cookies for u, in the order in which to send them. They
// take at most room bytes in a header.
func (j *Jar) matching(u *url.URL, room int) []*cookie {
	found := j.find(u)
	slices.SortFunc(found, func(a, b *cookie) int { return cmp.Compare(a.order, b.order) })
	for _, c := range found {
		room -= c.headerSize()
	}
	for room < 0 && len(found) > 0 {
		var dropped *cookie
		found, dropped = dropOne(found)
		room += dropped.headerSize()
	}
	slices.SortStableFunc(found, func(a, b *cookie) int { return len(b.path) - len(a.path) })
	return found
}

func (j *Jar) find(u *url.URL) (found []*cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.domains) == 0 {
		return nil
	}
	host := canonicalHost(u.Hostname())
	path := cmp.Or(u.EscapedPath(), "/")
	now := time.Now()
	secure := isSecure(u.Scheme, host)
	for domain := host; domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		list := j.domains[domain]
		for _, c := range list {
			suitsHost := c.subdomains || domain == host
			suitsScheme := secure || !c.secure
			if suitsHost && suitsScheme && c.coversPath(path) && !c.expired(now) {
				found = append(found, c)
			}
		}
		j.keep(domain, list)
	}
	return found
}

func (c *cookie) expired(now time.Time) bool { return !c.expires.IsZero() && !c.expires.After(now) }
func (c *cookie) headerSize() int            { return len(c.name) + len("=") + len(c.value) + len("; ") }
func (c *cookie) size() int                  { return c.headerSize() + len(c.domain) + len(c.path) + cookieCost }

func (c *cookie) coversPath(path string) bool {
	rest, ok := strings.CutPrefix(path, c.path)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(c.path, "/"))
}

func canonicalHost(host string) string {
	host = strings.ToLower(host)
	if ascii, err := idna.ToASCII(host); err == nil {
		return ascii
	}
	return host
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// canHaveSubdomains is false for an address, and for a name such as "co.uk"
// whose subdomains belong to different owners.
func canHaveSubdomains(domain string) bool {
	domain = strings.TrimSuffix(domain, ".")
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix != domain && !isAddress(domain)
}

// isSecure reports whether others cannot listen in. Like browsers, it trusts
// plain HTTP that stays on this machine.
func isSecure(scheme, host string) bool {
	if scheme == "https" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}
