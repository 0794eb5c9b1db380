package download

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/text"
)

// A version is what a server has said about one state of a file.
type version struct {
	ContentType  string `json:"content_type"`
	ETag         string `json:"etag"`
	LastModified string `json:"last_modified"`
	Size         int64  `json:"size"`     // It is -1 if it is unknown.
	IfRange      string `json:"if_range"` // It is "" if a download of this version cannot be resumed.
}

func versionOf(h http.Header, size int64) version {
	v := version{ContentType: text.ContentType(h), ETag: h.Get("ETag"), LastModified: h.Get("Last-Modified"), Size: size}
	// A weak ETag does not promise the same bytes. Nor does a date that is less than
	// a second old, because the file may change again within that second.
	if v.ETag != "" && !strings.HasPrefix(v.ETag, "W/") {
		v.IfRange = v.ETag
	} else if modified, err := http.ParseTime(v.LastModified); err == nil {
		now, err := http.ParseTime(h.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		if now.Sub(modified) >= time.Second {
			v.IfRange = v.LastModified
		}
	}
	return v
}

// header returns the header of a 200 response with this version.
func (v version) header() http.Header {
	h := http.Header{}
	setIfAny(h, "Content-Type", v.ContentType)
	setIfAny(h, "ETag", v.ETag)
	setIfAny(h, "Last-Modified", v.LastModified)
	return h
}

// setIfAny sets a field, or removes it if the value is empty.
func setIfAny(h http.Header, name, value string) {
	if h.Del(name); value != "" {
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

// rangeOf reads the Content-Range of a 206 response.
func rangeOf(h http.Header) (r byteRange, ok bool) {
	var last int64
	_, err := fmt.Sscanf(strings.ToLower(h.Get("Content-Range")), "bytes %d-%d/%d", &r.start, &last, &r.total)
	r.end = last + 1
	length := contentLength(h)
	return r, err == nil && 0 <= r.start && r.start <= last && last < r.total && (length < 0 || length == r.end-r.start)
}

// goesOnWith reports whether the body of a 206 response, which holds r, can be added
// to the first held bytes of v. Some servers ignore If-Range, so it checks for itself.
func (v version) goesOnWith(h http.Header, r byteRange, held int64) bool {
	agrees := func(old, now string) bool {
		return old == "" || strings.TrimPrefix(cmp.Or(now, old), "W/") == strings.TrimPrefix(old, "W/")
	}
	// If neither response has a length, both may be compressed. The range would then
	// count compressed bytes, and the part holds plain ones.
	countsPlainBytes := v.Size == r.total || v.Size < 0 && contentLength(h) >= 0
	return countsPlainBytes && r.start <= held && (held < r.end || held == r.total && r.end == held) &&
		agrees(v.ETag, h.Get("ETag")) && agrees(v.LastModified, h.Get("Last-Modified"))
}
