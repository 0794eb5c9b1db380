// Package status says what an HTTP status means to a crawler.
package status

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"
)

// IsPage reports whether a response with this status holds a whole page.
func IsPage(code int) bool { return code/100 == 2 && code != http.StatusPartialContent }

// IsPermanent reports whether a redirect with this status says that its URL has moved for good.
func IsPermanent(code int) bool {
	return code == http.StatusMovedPermanently || code == http.StatusPermanentRedirect
}

// IsGone reports whether a response with this status says that there is no such page.
func IsGone(code int) bool { return code == http.StatusNotFound || code == http.StatusGone }

// Error describes a status that is a failure.
func Error(code int) error {
	if code == http.StatusPartialContent {
		return errors.New("the server sent only part of the page (status 206)")
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("status %d %s", code, http.StatusText(code))))
}

// Location returns the reference that a response redirects to, or "".
func Location(code int, header http.Header) string {
	switch code {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		return ""
	}
	// A header has no charset, so its bytes go back to the server as they came.
	location := header.Get("Location")
	if utf8.ValidString(location) {
		return location
	}
	var escaped []byte
	for _, c := range []byte(location) {
		if c < utf8.RuneSelf {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}
