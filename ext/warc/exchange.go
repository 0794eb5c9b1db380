package warc

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// An exchange is a request and its response, without credentials.
type exchange struct {
	method, url       string
	date              time.Time
	status            int
	request, response http.Header
	body              []byte
	digest            string // This is the digest of body.
	id                string // This is the ID of the response's record.
}

var userinfo = regexp.MustCompile(`^(\s*(?i:https?:)?[/\\]{2,})[^/\\?#]*@`)

func orGet(method string) string { return cmp.Or(method, http.MethodGet) }

func newExchange(url string, request http.Header, resp *crawler.Response) (*exchange, error) {
	url, _, err := weburl.ParseSeed(url)
	if err != nil {
		return nil, err
	}
	x := &exchange{
		id:     newID(),
		method: orGet(resp.Method),
		url:    url,
		date:   resp.FetchedAt,
		status: cmp.Or(resp.Status, http.StatusOK),
		body:   resp.Body,
	}
	if x.date.IsZero() {
		x.date = time.Now()
	}

	// Any header that the user added may be a secret, so only these are kept.
	x.request = http.Header{"Host": {weburl.Host(url)}}
	for _, name := range []string{"User-Agent", "Accept", "Accept-Language", "If-None-Match", "If-Modified-Since"} {
		x.request[name] = request.Values(name)
	}

	x.response = http.Header{}
	for name, values := range resp.Header {
		name = http.CanonicalHeaderKey(name)
		switch name {
		case "Set-Cookie", "Set-Cookie2", "Authorization", "Authentication-Info", "Proxy-Authentication-Info", "Transfer-Encoding":
		default:
			x.response[name] = values
		}
	}
	if location := x.response.Get("Location"); userinfo.MatchString(location) {
		x.response.Set("Location", userinfo.ReplaceAllString(location, "$1"))
		if x.status/100 == 3 {
			x.body = nil // The body of a redirect often repeats the Location.
		}
	}
	x.response.Set("Content-Length", strconv.Itoa(len(x.body)))
	x.digest = fmt.Sprintf("sha256:%x", sha256.Sum256(x.body))
	return x, nil
}

// head returns the part of an HTTP message before its body.
func head(startLine string, header http.Header) []byte {
	b := bytes.NewBufferString(startLine + "\r\n")
	_ = header.Write(b) // Write removes line breaks from values, and a Buffer cannot fail.
	return append(b.Bytes(), "\r\n"...)
}

func (x *exchange) summary() summary {
	version := versionOf(x.response.Get("Etag"), x.response.Get("Last-Modified"))
	return summary{
		method: x.method, url: x.url, status: x.status, version: version, location: x.response.Get("Location"),
		original: original{x.id, x.date, x.digest},
	}
}
