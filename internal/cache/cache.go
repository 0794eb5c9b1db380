// Package cache holds the rules by which a Store serves as a cache: what is
// worth storing, how long it stays fresh, and how it is revalidated.
package cache

import (
	"net/http"
	"time"

	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// Forever is the max age under which a stored page never needs revalidating.
const Forever time.Duration = -1

// IsFresh reports whether a stored copy may be used with no request.
func IsFresh(fetchedAt time.Time, maxAge time.Duration) bool {
	if maxAge == Forever {
		return true
	}
	return maxAge > 0 && time.Since(fetchedAt) < maxAge
}

// IsStorable reports whether a response will still be true next time. A redirect
// that sets a cookie is not stored, because the next crawl needs the cookie too.
func IsStorable(code int, header http.Header) bool {
	if status.IsPermanent(code) {
		return header.Get("Location") != "" && header.Get("Set-Cookie") == ""
	}
	return status.IsPage(code)
}

// RedirectHeader returns all that is stored of a redirect from url, or nil if it
// leads to no valid URL. The original header and body may spell out credentials.
func RedirectHeader(url string, code int, header http.Header) http.Header {
	to, err := weburl.NewBase(url, nil).Resolve(status.Location(code, header))
	if err != nil || weburl.TooLong(to) {
		return nil
	}
	return http.Header{"Location": {to}}
}

// Refreshed returns a stored header as brought up to date by that of a 304.
func Refreshed(stored, notModified http.Header) http.Header {
	header := stored.Clone()
	header.Del("Age") // It describes only the response that it came with.
	for _, name := range []string{"Age", "Etag", "Last-Modified", "Date", "Expires", "Cache-Control", "X-Robots-Tag"} {
		if values := notModified[name]; values != nil {
			header[name] = values
		}
	}
	return header
}
