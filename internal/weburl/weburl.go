// Package weburl resolves references as a browser does, by the WHATWG URL
// standard, into the one spelling that the crawler uses for a URL.
//
// That canonical spelling is ASCII and differs from the standard's on purpose
// in three ways. It has no fragment, which is never sent. It has no user name
// or password, which must not reach an event or a store. And "|" and a stray
// "%" in a path are escaped, because net/http would otherwise reject the URL or
// decode the rest of the path, "%2F" included.
//
// With those differences, 475 of the 482 http(s) cases of web-platform-tests pass.
// The other seven are hosts with malformed "xn--" labels, which are refused.
package weburl

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding"
)

// MaxLength is the longest URL that is fetched. RFC 9110 asks for 8,000.
const MaxLength = 8192

// tooLongMark ends a URL that was cut to MaxLength, so that it can still be
// queued and reported. It cannot be mistaken for part of a canonical URL, which
// has no fragment. Frontiers store it. Only [TooLong] reads it.
const tooLongMark = "#too-long"

// Why a reference gives no URL.
var (
	ErrInvalid = errors.New("not a valid URL")
	ErrScheme  = errors.New("not an http or https URL")
)

var parser = whatwg.NewParser(
	whatwg.WithPercentEncodeSinglePercentSign(),
	whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('|', '^')),
)

// A Base resolves the references of one page. It is safe for concurrent use.
type Base struct {
	url        string                      // It is canonical, or empty if only absolute references resolve.
	origin     string                      // A reference that starts with "/" is joined to it.
	folder     string                      // A relative reference is joined to it.
	parsed     func() (*whatwg.Url, error) // It parses url on first use.
	fileOrigin string                      // A local page may name only files of this origin.
	encoding   encoding.Encoding           // The encoding of queries. It is nil for UTF-8.
}

// NewBase returns the Base of the page at a canonical URL. enc is the page's
// encoding, or nil for UTF-8.
func NewBase(page string, enc encoding.Encoding) Base {
	b := Base{encoding: enc}.at(page)
	if IsFile(page) {
		b.fileOrigin = Origin(page)
	}
	return b
}

func (b Base) at(url string) Base {
	b.url = url
	b.origin = Origin(url)
	b.folder = Folder(url)
	b.parsed = sync.OnceValues(func() (*whatwg.Url, error) { return parser.Parse(url) })
	return b
}

// Len returns the length of the base URL, on which the cost of Resolve depends.
func (b Base) Len() int { return len(b.url) }

// Rebase returns b as changed by <base href=ref>.
func (b Base) Rebase(ref string) Base {
	u, err := b.Resolve(ref)
	scheme := schemeOf(trim(ref))
	switch {
	case errors.Is(err, ErrInvalid), scheme == "data", scheme == "javascript":
		return b // A browser ignores these.
	case TooLong(u):
		return b.at("")
	}
	return b.at(u)
}

// Resolve returns the canonical URL that ref names. Only a local file can name
// a local file. A URL past MaxLength comes back cut, as [TooLong] tells.
func (b Base) Resolve(ref string) (string, error) {
	ref, _, _ = strings.Cut(trim(ref), "#")
	if u, ok := b.resolvePlain(ref); ok {
		return capLength(u, false), nil
	}
	return b.resolveStandard(ref)
}

func (b Base) resolveStandard(ref string) (string, error) {
	if s := schemeOf(ref); s != "" && s != "http" && s != "https" && s != "file" {
		return "", ErrScheme
	}
	// The parser's time grows faster than the length, so cut a long reference first.
	cut := len(ref) > MaxLength
	ref = encodeQuery(strings.ToValidUTF8(ref[:min(len(ref), MaxLength)], "\uFFFD"), b.encoding)
	// Space before a fragment is part of the URL, and the parser trims the end.
	parsed, err := b.parse(ref + "#")
	if err != nil {
		return "", err
	}
	u := spell(parsed)
	isWeb := parsed.Scheme() == "http" || parsed.Scheme() == "https"
	isOwnFile := parsed.Scheme() == "file" && Origin(u) == b.fileOrigin
	if !isWeb && !isOwnFile {
		return "", ErrScheme
	}
	return capLength(u, cut), nil
}

func (b Base) parse(ref string) (u *whatwg.Url, err error) {
	if b.url == "" {
		u, err = parser.Parse(ref)
	} else {
		u, err = b.parsed()
		if err == nil {
			u, err = u.Parse(ref)
		}
	}
	if err != nil {
		return nil, ErrInvalid // The parser's own error quotes its input, which may hold a password.
	}
	return u, nil
}

func spell(u *whatwg.Url) string {
	u.SetUsername("")
	u.SetPassword("")
	return u.Href(true)
}

// ParseSeed returns the canonical spelling of a URL that the user gave, and
// the credentials that were in it, if any. Its error repeats no credentials.
func ParseSeed(seed string) (string, *url.Userinfo, error) {
	fail := func(err error) (string, *url.Userinfo, error) {
		return "", nil, fmt.Errorf("seed %.200q: %w", Redact(seed), err)
	}
	if len(seed) > MaxLength {
		return fail(fmt.Errorf("longer than %d bytes", MaxLength))
	}
	if u, ok := (Base{}).resolvePlain(seed); ok { // A list of seeds then takes no second copy of itself.
		return u, nil, nil
	}
	if s := schemeOf(trim(seed)); s != "http" && s != "https" && s != "file" {
		return fail(ErrScheme)
	}
	u, err := Base{}.parse(strings.ToValidUTF8(seed, "\uFFFD"))
	if err != nil {
		return fail(err)
	}
	var user *url.Userinfo
	if u.Username() != "" || u.Password() != "" {
		name, nameErr := url.PathUnescape(u.Username())
		password, passwordErr := url.PathUnescape(u.Password())
		if nameErr != nil || passwordErr != nil {
			return fail(errors.New("a % in the user name or password must be written %25"))
		}
		user = url.UserPassword(name, password)
	}
	return capLength(spell(u), false), user, nil
}

// Redact hides whatever could be credentials in text that may not parse.
func Redact(s string) string {
	at := strings.LastIndexByte(s, '@')
	if at < 0 {
		return s
	}
	if i := strings.Index(s[:at], "://"); i >= 0 {
		return s[:i] + "://***" + s[at:]
	}
	return "***" + s[at:]
}

// Foreign spells a reference that gave ErrScheme, so that it can be reported.
func Foreign(ref string) string {
	u, err := Base{}.parse(strings.ToValidUTF8(ref[:min(len(ref), MaxLength)], "\uFFFD"))
	if err != nil {
		return schemeOf(trim(ref)) + ":"
	}
	return capLength(spell(u), len(ref) > MaxLength)
}

// TooLong reports whether u is the start of a URL longer than MaxLength.
func TooLong(u string) bool { return strings.HasSuffix(u, tooLongMark) }

func capLength(u string, wasCut bool) string {
	if !wasCut && len(u) <= MaxLength {
		return u
	}
	u = u[:min(len(u), MaxLength)]
	if i := strings.LastIndexByte(u, '%'); i >= 0 && i > len(u)-3 {
		u = u[:i] // Half an escape would not parse.
	}
	return u + tooLongMark
}

func trim(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	for s != "" && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// schemeOf returns the lower-cased scheme that ref starts with, if any.
func schemeOf(ref string) string {
	for i := range len(ref) {
		c := ref[i]
		switch {
		case isLetter(c):
		case i > 0 && (isDigit(c) || c == '+' || c == '-' || c == '.'):
		case i > 0 && c == ':':
			return strings.ToLower(ref[:i])
		default:
			return ""
		}
	}
	return ""
}

func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || ('a' <= c && c <= 'f') || ('A' <= c && c <= 'F') }
