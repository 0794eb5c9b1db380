package weburl

import (
	"net/netip"
	"strconv"
	"strings"
)

// resolvePlain resolves the references that need no escaping or repair, which
// is nearly all of them, by joining strings. It is some fifty times quicker
// than the parser, and a fuzz test holds it to the parser's results.
func (b Base) resolvePlain(ref string) (string, bool) {
	if len(ref) > MaxLength {
		return "", false
	}
	if strings.HasPrefix(ref, "http://") || strings.HasPrefix(ref, "https://") {
		return plainAbsolute(ref)
	}
	// In a file URL, ":" may be a Windows drive letter, which has rules of its own.
	mayNameDrive := IsFile(b.url) && (strings.Contains(ref, ":") || strings.Contains(b.url[len("file:"):], ":"))
	if b.url == "" || mayNameDrive {
		return "", false
	}
	if ref == "" {
		return b.url, true
	}
	dir := b.folder
	switch {
	case ref[0] == '?':
		dir, _, _ = strings.Cut(b.url, "?")
	case strings.HasPrefix(ref, "//"):
		return "", false
	case ref[0] == '/':
		dir = b.origin
	case schemeOf(ref) != "":
		return "", false
	default:
		ref = strings.TrimPrefix(ref, "./")
		for strings.HasPrefix(ref, "../") {
			ref = ref[len("../"):]
			if len(dir) > len(b.origin)+1 {
				dir = dir[:strings.LastIndexByte(dir[:len(dir)-1], '/')+1]
			}
		}
	}
	if !plainPath(ref) {
		return "", false
	}
	return dir + ref, true
}

func plainAbsolute(u string) (string, bool) {
	scheme, rest, _ := strings.Cut(u, "://")
	end := strings.IndexByte(rest, '/')
	if end < 0 || !plainHost(rest[:end], scheme) || !plainPath(rest[end:]) {
		return "", false
	}
	return u, true
}

// plainHost reports whether a host and port are already canonical.
func plainHost(hostPort, scheme string) bool {
	host, port, hasPort := strings.Cut(hostPort, ":")
	if hasPort {
		_, err := strconv.ParseUint(port, 10, 16)
		if err != nil || port[0] == '0' || port == defaultPort(scheme) {
			return false
		}
	}
	lastLabel := host[strings.LastIndexByte(host, '.')+1:]
	if lastLabel == "" || isDigit(lastLabel[0]) {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	for _, c := range []byte(host) {
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '.' && c != '-' {
			return false
		}
	}
	return !strings.Contains(host, "xn--")
}

// plainPath reports whether a path and query are already canonical: no
// character to escape, and no "." or ".." segment in any spelling.
func plainPath(s string) bool {
	for i := range len(s) {
		switch c := s[i]; c {
		case '.':
			startsSegment := i == 0 || s[i-1] == '/'
			if startsSegment && (i+1 == len(s) || !isLetter(s[i+1])) {
				return false
			}
		case '%':
			isEscape := i+2 < len(s) && isHex(s[i+1]) && isHex(s[i+2])
			if !isEscape || strings.EqualFold(s[i:i+3], "%2e") { // That is a dot.
				return false
			}
		case '/', '-', '_', '~', '?', '=', '&', '+', ',', ';', ':', '@', '!', '$', '(', ')', '*':
		default:
			if !isLetter(c) && !isDigit(c) {
				return false
			}
		}
	}
	return true
}
