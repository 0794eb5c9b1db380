package cookies

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/crawler/crawler/internal/text"
)

// maxFileBytes is more than a browser's whole jar takes in a file.
const maxFileBytes = 4 << 20

// A File is what a cookie file holds.
type File struct {
	Jar     http.CookieJar
	Expired int // This many cookies were left out.
}

// Load reads a Netscape cookies.txt, the format that curl, wget and browser add-ons
// write. It leaves out cookies that have expired, and fails if none is left. An error
// names the faulty line, but never shows a cookie's value.
func Load(r io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the cookie file is larger than %d MiB", maxFileBytes>>20)
	}
	jar, now := NewJar(), time.Now()
	live, expired, size := 0, 0, 0
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text.Decode(data, encoding.Nop))), "\n") {
		const httpOnly = "#HttpOnly_"
		if line = strings.TrimLeft(line, blanks+"\ufeff"); len(line) >= len(httpOnly) && strings.EqualFold(line[:len(httpOnly)], httpOnly) {
			line = line[len(httpOnly):]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		c, err := parseFileLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if c.expired(now) {
			expired++
			continue
		}
		// The jar would drop cookies to make room, and the user would not know which.
		if size += c.size() + cookieCost; size > maxJarBytes {
			return nil, fmt.Errorf("line %d: the cookies need more than %d MiB", i+1, maxJarBytes>>20)
		}
		if len(jar.domains[c.domain]) == maxPerDomain {
			return nil, fmt.Errorf("line %d: %q has more than %d cookies", i+1, c.domain, maxPerDomain)
		}
		jar.add(c, now)
		live++
	}
	if live == 0 && expired > 0 {
		return nil, errors.New("every cookie in the file has expired: log in and save it again")
	}
	if live == 0 {
		return nil, errors.New("the file holds no cookie")
	}
	return &File{jar, expired}, nil
}

func parseFileLine(line string) (*cookie, error) {
	fields := strings.Split(strings.TrimRight(line, blanks), "\t")
	if len(fields) == 6 {
		fields = append(fields, "") // The value is empty.
	}
	if len(fields) == 1 && strings.ContainsAny(line[:1], "[{") {
		return nil, errors.New("this looks like JSON: export the cookies in the Netscape format")
	}
	if len(fields) != 7 {
		return nil, fmt.Errorf("a Netscape cookies.txt has 7 fields with tabs between them "+
			"(domain, subdomains, path, secure, expiry, name, value), but this line has %d", len(fields))
	}
	for i := range fields {
		fields[i] = strings.Trim(fields[i], " ")
	}
	domain := strings.TrimPrefix(fields[0], ".")
	if host, _, err := net.SplitHostPort(domain); err == nil {
		domain = host // wget writes the port, though a cookie goes to every port.
	}
	c := &cookie{
		domain: canonicalHost(strings.Trim(domain, "[]")), path: cmp.Or(fields[2], "/"),
		name: fields[5], value: fields[6], likelyLogin: true,
	}
	subdomains, subdomainsErr := strconv.ParseBool(strings.ToLower(fields[1]))
	secure, secureErr := strconv.ParseBool(strings.ToLower(fields[3]))
	expiry, expiryErr := strconv.ParseFloat(cmp.Or(fields[4], "0"), 64) // Some add-ons write fractions of a second.
	switch {
	case c.domain == "" || strings.ContainsAny(fields[0], "/ "):
		return nil, errors.New("field 1 must be a domain, such as example.com")
	case subdomainsErr != nil:
		return nil, errors.New("field 2 (subdomains) must be TRUE or FALSE")
	case c.path[0] != '/':
		return nil, errors.New("field 3 (path) must start with /")
	case secureErr != nil:
		return nil, errors.New("field 4 (secure) must be TRUE or FALSE")
	case expiryErr != nil || math.IsNaN(expiry):
		return nil, errors.New("field 5 (expiry) must be seconds since 1970, or 0 for a session cookie")
	case strings.ContainsFunc(c.name+c.value, endsCookie):
		return nil, errors.New("the cookie has a semicolon or a control character, so it cannot be sent")
	case len(c.name)+len(c.value) > maxCookieBytes:
		return nil, fmt.Errorf("the cookie is longer than %d bytes", maxCookieBytes)
	}
	c.subdomains, c.secure = subdomains && canHaveSubdomains(c.domain), secure
	if expiry > 0 { // A session cookie has 0, -1 or nothing here.
		const farFuture = 1 << 40 // A larger number might overflow.
		c.expires = time.Unix(int64(min(expiry, farFuture)), 0)
	}
	return c, nil
}
