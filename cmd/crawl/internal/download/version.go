package download

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/text"
)

// A version is what a server has said about one state of a file.
type version struct {
	ContentType  string `json:"content_type"`
	Disposition  string `json:"content_disposition,omitempty"`
	ETag         string `json:"etag"`
	LastModified string `json:"last_modified"`
	Size         int64  `json:"size"`     // The length in bytes, or -1 if it is unknown.
	IfRange      string `json:"if_range"` // What resumes a download of this version, or "" if nothing can.
}

func versionOf(h http.Header, size int64) version {
	return version{
		ContentType:  text.ContentType(h),
		Disposition:  h.Get("Content-Disposition"),
		ETag:         h.Get("ETag"),
		LastModified: h.Get("Last-Modified"),
		Size:         size,
		IfRange:      strongValidator(h),
	}
}

// strongValidator returns the ETag or the date of a response, if one of them promises
// the same bytes next time. A weak ETag does not. Nor does a date that is less than a
// second old, because the file may change again within that second.
func strongValidator(h http.Header) string {
	if etag := h.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		if contentLength(h) < 0 { // It may have been compressed, and the rest will not be.
			return cache.PlainETag(etag)
		}
		return etag
	}
	modified, err := http.ParseTime(h.Get("Last-Modified"))
	if err != nil {
		return ""
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if now.Sub(modified) < time.Second {
		return ""
	}
	return h.Get("Last-Modified")
}

// header returns the header of a 200 response with this version.
func (v version) header() http.Header {
	h := http.Header{}
	setIfAny(h, "Content-Type", v.ContentType)
	setIfAny(h, "Content-Disposition", v.Disposition)
	setIfAny(h, "ETag", v.ETag)
	setIfAny(h, "Last-Modified", v.LastModified)
	return h
}

func setIfAny(h http.Header, name, value string) {
	if value != "" {
		h.Set(name, value)
	}
}

// contentLength returns -1 if the length is unknown. The fetcher removes it from
// the header of a compressed body, so a known length also says that there was no compression.
func contentLength(h http.Header) int64 {
	if n, err := strconv.ParseInt(h.Get("Content-Length"), 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}

// A byteRange is the bytes from start up to, but not including, end.
type byteRange struct{ start, end, total int64 }

func (r byteRange) length() int64 { return r.end - r.start }

// rangeOf reads the Content-Range of a 206 response. It reports false if that is
// malformed, or does not fit the Content-Length.
func rangeOf(h http.Header) (byteRange, bool) {
	var first, last, total int64
	_, err := fmt.Sscanf(strings.ToLower(h.Get("Content-Range")), "bytes %d-%d/%d", &first, &last, &total)
	inOrder := 0 <= first && first <= last && last < total
	if err != nil || !inOrder {
		return byteRange{}, false
	}
	r := byteRange{start: first, end: last + 1, total: total}
	length := contentLength(h)
	return r, length < 0 || length == r.length()
}

// goesOnWith reports whether the body of a 206 response, which holds r, can be added
// to the first held bytes of v. Some servers ignore If-Range, so it checks for itself.
func (v version) goesOnWith(h http.Header, r byteRange, held int64) bool {
	sameETag := agree(bareETag(v.ETag), bareETag(h.Get("ETag")))
	sameDate := agree(v.LastModified, h.Get("Last-Modified"))
	// If neither response has a length, both may be compressed. The range would then
	// count compressed bytes, and the part holds plain ones.
	countsPlainBytes := v.Size == r.total || (v.Size < 0 && contentLength(h) >= 0)
	leavesNoGap := r.start <= held
	bringsMore := held < r.end
	confirmsEnd := held == r.total && r.end == r.total
	return sameETag && sameDate && countsPlainBytes && leavesNoGap && (bringsMore || confirmsEnd)
}

// agree reports whether two values are equal, or one is unknown.
func agree(a, b string) bool { return a == b || a == "" || b == "" }

// bareETag removes the marks that servers put on a tag when they compress its body.
func bareETag(etag string) string { return cache.PlainETag(strings.TrimPrefix(etag, "W/")) }
