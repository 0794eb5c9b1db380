package warc

import (
	"cmp"
	"crypto/sha256"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/weburl"
)

// A summary is what the Writer needs to know of a response in the archive.
type summary struct {
	method   string
	url      string
	status   int
	version  string // See versionOf.
	location string // The Location header, as it was written.
	original
}

// An original is a response that a revisit record can refer to.
type original struct {
	id     string
	date   time.Time
	digest string // This is the digest of its body.
}

// versionOf returns what a server compares before it answers 304. It is empty
// for a response that cannot be revalidated.
func versionOf(etag, lastModified string) string { return cmp.Or(cache.PlainETag(etag), lastModified) }

// holdings lists the responses in the archive. It takes 16 bytes for each
// distinct one, and about 200 more for each that can be revalidated.
type holdings struct {
	responses map[key]struct{}
	originals map[key]original
}

// A key is a hash, so its size does not depend on the length of a URL.
type key [16]byte

func newKey(parts ...string) key {
	sum := sha256.Sum256([]byte(strings.Join(parts, " ")))
	return key(sum[:])
}

func responseKey(s summary) key {
	if s.status/100 == 3 {
		// A Store does not keep the body of a redirect. Nor does HandleRedirect know
		// the method, and it must not add the redirect of a POST again as that of a GET.
		s.digest = ""
		s.method = ""
		if to, err := weburl.NewBase(s.url, nil).Resolve(s.location); err == nil {
			s.digest = to // Its target tells one redirect from another.
		}
	}
	return newKey(s.method, s.url, strconv.Itoa(s.status), s.digest)
}

func newHoldings() holdings {
	return holdings{responses: map[key]struct{}{}, originals: map[key]original{}}
}

func (h holdings) add(s summary) {
	h.responses[responseKey(s)] = struct{}{}
	if s.method == http.MethodGet && s.status/100 == 2 && s.version != "" {
		h.originals[newKey(s.url, s.version)] = s.original
	}
}

func (h holdings) has(s summary) bool {
	_, ok := h.responses[responseKey(s)]
	return ok
}

// originalOf returns the response that a 304 has confirmed, or nil if the
// archive lacks it. That is the version that the request named, which need not
// be the newest response for the URL.
func (h holdings) originalOf(x *exchange) *original {
	if x.method != http.MethodGet || x.status != http.StatusNotModified {
		return nil
	}
	version := cmp.Or(cache.RequestedETag(x.request), x.request.Get("If-Modified-Since"))
	o, ok := h.originals[newKey(x.url, version)]
	if !ok {
		return nil
	}
	return &o
}
