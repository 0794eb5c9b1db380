package weburl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// How often one segment may occur in a path. Numbers get more room, since
// tiles, dates and versions repeat them in earnest.
const (
	maxRepeats       = 3
	maxNumberRepeats = 10
)

// maxInnerQueries leaves room for a login page that leads back to a search, which
// leads back to a list.
const maxInnerQueries = 2

// Why a URL is not worth a request.
var (
	ErrTooLong = fmt.Errorf("URL is longer than %d bytes", MaxLength)
	ErrTrap    = errors.New("path looks like a crawler trap")
)

// CheckTrap returns ErrTrap if u looks like one of an endless series: its path
// repeats a segment, or its query holds the page's own URL again and again. It
// looks at u alone, so every strategy and process gives the same answer.
//
// It refuses none of the 143,898 links of the real pages that docs/reading.md names.
func CheckTrap(u string) error {
	path, query, _ := strings.Cut(PathAndQuery(u), "?")
	if nestsItself(path, query) {
		return fmt.Errorf("%w: its query nests the page's own URL, with more than %d queries inside it", ErrTrap, maxInnerQueries)
	}
	if strings.Count(path, "/") <= maxRepeats {
		return nil
	}
	counts := map[string]int{}
	for segment := range strings.SplitSeq(path[1:], "/") {
		limit := maxRepeats
		if strings.Trim(segment, "0123456789") == "" {
			limit = maxNumberRepeats
		}
		counts[segment]++
		if counts[segment] > limit {
			return fmt.Errorf("%w: the segment %q repeats more than %d times", ErrTrap, segment, limit)
		}
	}
	return nil
}

// nestsItself recognises /login?next=/login?next=... in any escaping. Two pages may
// take turns, so it is enough that the page's own URL is one of the inner ones.
func nestsItself(path, query string) bool {
	if !strings.ContainsAny(query, "?%") {
		return false
	}
	query = unescapeFully(query)
	if strings.Count(query, "?") <= maxInnerQueries {
		return false
	}
	// The inner URL may be relative, as in "login?next=" or just "?next=".
	name := path[strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/')+1:]
	firstKey, _, _ := strings.Cut(query, "=")
	byNameAndKey := strings.Contains(query, unescapeFully(name)+"?"+firstKey+"=")
	byKeyAlone := strings.Contains(query, "=?"+firstKey+"=")
	byPath := name != "/" && strings.Contains(query, "/"+unescapeFully(name)+"?")
	return byNameAndKey || byKeyAlone || byPath
}

// unescapeFully undoes any number of rounds of escaping, so "%253F" becomes "?".
func unescapeFully(s string) string {
	out := make([]byte, 0, len(s))
	for i := range len(s) {
		out = append(out, s[i])
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			c, err := strconv.ParseUint(string(out[n-2:]), 16, 8)
			if err != nil {
				break
			}
			out = append(out[:n-3], byte(c))
		}
	}
	return string(out)
}

// Folder returns u up to the last "/" of its path. Relative links start there.
func Folder(u string) string {
	u, _, _ = strings.Cut(u, "?")
	return u[:strings.LastIndexByte(u, '/')+1]
}
