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
	Expired int // The number of cookies that were left out because they have expired.

	Skipped   int   // The number of cookies that were left out because they cannot be sent.
	FirstSkip error // The line and the fault of the first of those, or nil.
}

// Load reads a Netscape cookies.txt, the format that curl, wget and browser add-ons
// write. A browser's export holds the cookies of every site, so one that has expired
// or cannot be sent is left out and counted. Load fails if a line is not in the format,
// or if no cookie is left. An error names the line, but never shows a cookie's value.
func Load(r io.Reader) (*File, error) {
	lines, err := readLines(r)
	if err != nil {
		return nil, err
	}
	jar := NewJar()
	file := &File{Jar: jar}
	now := time.Now()
	jarBytes := 0
	for i, line := range lines {
		line = withoutHTTPOnly(line)
		if line == "" || line[0] == '#' {
			continue
		}
		c, err := parseFileLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if err := c.checkSendable(); err != nil {
			file.Skipped++
			file.FirstSkip = cmp.Or(file.FirstSkip, fmt.Errorf("line %d: %w", i+1, err))
			continue
		}
		if c.expired(now) {
			file.Expired++
			continue
		}
		// The jar would drop cookies to make room, and the user would not know which.
		jarBytes += c.size() + cookieCost
		if jarBytes > maxJarBytes {
			return nil, fmt.Errorf("line %d: the cookies need more than %d MiB", i+1, maxJarBytes>>20)
		}
		if len(jar.domains[c.domain]) == maxPerDomain {
			return nil, fmt.Errorf("line %d: %q has more than %d cookies", i+1, c.domain, maxPerDomain)
		}
		jar.add(c, now)
	}
	switch {
	case len(jar.domains) > 0:
		return file, nil
	case file.Skipped > 0:
		return nil, file.FirstSkip
	case file.Expired > 0:
		return nil, errors.New("every cookie in the file has expired: log in and save it again")
	}
	return nil, errors.New("the file holds no cookie")
}

// readLines returns the lines of a file, whichever system's line ends it has.
func readLines(r io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the cookie file is larger than %d MiB", maxFileBytes>>20)
	}
	content := string(text.Decode(data, encoding.Nop)) // A cookie goes back to its site byte for byte.
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	return strings.Split(content, "\n"), nil
}

// withoutHTTPOnly removes the indentation of a line, and the prefix that makes an
// HttpOnly cookie look like a comment. Files that were joined have a byte order mark there too.
func withoutHTTPOnly(line string) string {
	const prefix = "#HttpOnly_"
	line = strings.TrimLeft(line, " \ufeff")
	indented := strings.TrimLeft(line, blanks)
	switch {
	case len(indented) >= len(prefix) && strings.EqualFold(indented[:len(prefix)], prefix):
		return indented[len(prefix):]
	case startsWithFlag(indented): // The tab is no indentation: it ends an empty domain.
		return line
	}
	return indented
}

// startsWithFlag reports whether the first field of a line is TRUE or FALSE.
func startsWithFlag(line string) bool {
	field, _, _ := strings.Cut(line, "\t")
	return strings.EqualFold(field, "true") || strings.EqualFold(field, "false")
}

// parseFileLine returns an error if a line is not in the format of a cookies.txt.
func parseFileLine(line string) (*cookie, error) {
	const allFields, fieldsBeforeName = 7, 5
	fields := strings.SplitN(strings.TrimRight(line, blanks), "\t", allFields)
	if len(fields) == 1 && strings.ContainsAny(line[:1], "[{") {
		return nil, errors.New("this looks like JSON: export the cookies in the Netscape format")
	}
	if len(fields) < fieldsBeforeName {
		return nil, fmt.Errorf("a Netscape cookies.txt has 7 fields with tabs between them "+
			"(domain, subdomains, path, secure, expiry, name, value), but this line has %d", len(fields))
	}
	for len(fields) < allFields {
		fields = append(fields, "") // The name and the value may be empty.
	}
	for i := range fields {
		fields[i] = strings.Trim(fields[i], " ")
	}

	subdomains, err := strconv.ParseBool(strings.ToLower(fields[1]))
	if err != nil {
		return nil, errors.New("field 2 (subdomains) must be TRUE or FALSE")
	}
	secure, err := strconv.ParseBool(strings.ToLower(fields[3]))
	if err != nil {
		return nil, errors.New("field 4 (secure) must be TRUE or FALSE")
	}
	expiry, err := strconv.ParseFloat(cmp.Or(fields[4], "0"), 64) // Some add-ons write fractions of a second.
	if err != nil || math.IsNaN(expiry) {
		return nil, errors.New("field 5 (expiry) must be seconds since 1970, or 0 for a session cookie")
	}

	domain := parseDomain(fields[0])
	c := &cookie{
		name:        fields[5],
		value:       fields[6],
		domain:      domain,
		path:        cmp.Or(fields[2], "/"),
		subdomains:  subdomains && canHaveSubdomains(domain),
		secure:      secure,
		likelyLogin: true,
	}
	if expiry > 0 { // A session cookie has 0, -1 or nothing here.
		const farFuture = 1 << 40 // A larger number might overflow.
		c.expires = time.Unix(int64(min(expiry, farFuture)), 0)
	}
	return c, nil
}

// parseDomain returns the domain in the first field of a line, or "" if it holds none.
func parseDomain(field string) string {
	if strings.ContainsAny(field, "/ ") {
		return ""
	}
	domain := strings.TrimPrefix(field, ".")
	if host, _, err := net.SplitHostPort(domain); err == nil {
		domain = host // wget writes the port, though a cookie goes to every port.
	}
	return canonicalHost(strings.Trim(domain, "[]"))
}

// checkSendable returns an error if no request could carry a cookie from a file.
func (c *cookie) checkSendable() error {
	pair := c.name + c.value
	switch {
	case c.domain == "":
		return errors.New("field 1 must be a domain, such as example.com")
	case !strings.HasPrefix(c.path, "/"):
		return errors.New("field 3 (path) must start with /")
	case pair == "":
		return errors.New("the cookie has neither a name nor a value")
	case strings.ContainsFunc(pair, endsCookie):
		return errors.New("the cookie has a semicolon or a control character")
	case len(pair) > maxCookieBytes:
		return fmt.Errorf("the cookie is longer than %d bytes", maxCookieBytes)
	}
	return nil
}
