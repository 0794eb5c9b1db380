package cache

import (
	"net/http"
	"strings"
)

// AddValidators lets the server answer a request with 304 if the page that has
// the stored header has not changed.
func AddValidators(request, stored http.Header) {
	if etag := stored.Get("ETag"); etag != "" {
		tags := etag
		if plain := PlainETag(etag); plain != etag {
			tags += ", " + plain
		}
		request.Set("If-None-Match", tags)
	}
	if modified := stored.Get("Last-Modified"); modified != "" {
		request.Set("If-Modified-Since", modified)
	}
}

// PlainETag returns the tag that a body had before the server compressed it.
//
// Apache's mod_deflate and mod_brotli turn "x" into "x-gzip" and "x-br" on the way
// out, but Apache compares the tags in a request with "x" alone. Its manual describes
// this under DeflateAlterETag and BrotliAlterETag.
func PlainETag(etag string) string {
	for _, suffix := range []string{`-gzip"`, `-br"`} {
		if start, ok := strings.CutSuffix(etag, suffix); ok {
			return start + `"`
		}
	}
	return etag
}

// RequestedETag returns the tag that [AddValidators] put in a request, in the form that
// [PlainETag] gives it, or "".
func RequestedETag(request http.Header) string {
	tags := request.Get("If-None-Match")
	if _, plain, ok := strings.Cut(tags, `", `); ok {
		return plain
	}
	return PlainETag(tags)
}
