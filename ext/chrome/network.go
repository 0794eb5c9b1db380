package chrome

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/cookies"
	"github.com/crawler/crawler/internal/weburl"
)

// A network makes a page's requests with no more rights than the page has.
type network struct {
	site *client
	// thirdParty has neither the cookies nor the client certificates of site. With
	// them, any page could act as the user on a site where they are logged in.
	thirdParty *client
	copied     *http.Transport // It is set if thirdParty has a copy of the user's Transport.

	cache      *cache
	downloaded atomic.Int64 // The bytes that pages have asked for, apart from cache hits.
}

func newNetwork(site *crawler.HTTPFetcher) *network {
	other := &crawler.HTTPFetcher{PublicOnly: site.PublicOnly, TLSConfig: withoutClientCertificates(site.TLSConfig), Proxy: site.Proxy}
	n := &network{site: newClient(site), thirdParty: newClient(other), cache: newCache(maxCacheBytes)}
	if site.Client == nil {
		return n
	}
	other.Client = &http.Client{Transport: site.Client.Transport, Timeout: site.Client.Timeout}
	transport, ok := site.Client.Transport.(*http.Transport)
	if ok && hasClientCertificates(transport.TLSClientConfig) {
		n.copied = transport.Clone()
		n.copied.TLSClientConfig = withoutClientCertificates(transport.TLSClientConfig)
		// With the original's HTTP/2 handler, the copy would share that one's connections.
		n.copied.TLSNextProto = nil
		n.copied.TLSClientConfig.NextProtos = nil
		other.Client.Transport = n.copied
	}
	return n
}

func (n *network) closeThirdParty() {
	n.thirdParty.CloseIdleConnections()
	if n.copied != nil {
		n.copied.CloseIdleConnections()
	}
}

func hasClientCertificates(config *tls.Config) bool {
	if config == nil {
		return false
	}
	return len(config.Certificates) > 0 || config.GetClientCertificate != nil
}

func withoutClientCertificates(config *tls.Config) *tls.Config {
	if config == nil {
		return nil
	}
	config = config.Clone()
	config.Certificates = nil
	config.GetClientCertificate = nil
	config.ClientSessionCache = nil // A resumed session would prove who we are, too.
	return config
}

// send makes a request for the page, or answers it from the cache. The caller must
// not change the response, since other tabs may have it too.
func (n *network) send(ctx context.Context, page crawler.Request, r *pageRequest) (*crawler.Response, error) {
	req := &crawler.Request{
		URL:        r.url,
		Header:     headerFor(page, r),
		MaxBytes:   page.MaxBytes,
		PublicOnly: page.PublicOnly || weburl.Address(r.url) != weburl.Address(page.URL),
		Method:     r.method,
		Body:       r.body,
	}
	via := n.thirdParty
	if r.toOwnSite {
		via = n.site
	}
	download := func() (*crawler.Response, error) {
		resp, err := via.Fetch(ctx, req)
		if err != nil {
			return nil, err
		}
		n.downloaded.Add(int64(len(resp.Body)))
		return resp, nil
	}
	if !r.isCacheable() {
		return download()
	}
	key := cacheKey{
		via:        via,
		url:        req.URL,
		header:     via.digestOfHeader(req),
		maxBytes:   req.MaxBytes,
		publicOnly: req.PublicOnly,
	}
	return n.cache.get(ctx, key, download)
}

// headerFor returns the browser's header, with those of the crawl that r may have.
func headerFor(page crawler.Request, r *pageRequest) http.Header {
	header := r.header.Clone()
	header.Del("Accept-Encoding") // The HTTPFetcher names the encodings that it can decode.
	for name, values := range page.Header {
		name = http.CanonicalHeaderKey(name)
		switch name {
		case "Accept", "Content-Type", "If-None-Match", "If-Modified-Since", "Referer":
			// These apply only to the document itself.
		case "User-Agent":
			header[name] = values
		default:
			if r.toOwnOrigin {
				header[name] = values
			}
		}
	}
	return header
}

// A client is an HTTPFetcher whose cookies we know. The cache needs them, because
// a script may differ from one login to the next.
type client struct {
	*crawler.HTTPFetcher
	jar      http.CookieJar
	isMirror bool // The fetcher's jar is private, so jar follows the responses that fill it.
}

func newClient(f *crawler.HTTPFetcher) *client {
	if f.Client != nil && f.Client.Jar != nil {
		return &client{HTTPFetcher: f, jar: f.Client.Jar}
	}
	return &client{HTTPFetcher: f, jar: cookies.NewJar(), isMirror: true}
}

func (c *client) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	resp, err := c.HTTPFetcher.Fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(req.URL)
	if err == nil && c.isMirror {
		cookies.Receive(c.jar, u, resp.Header)
	}
	return resp, err
}

// digestOfHeader sums up the header that req would be sent with. Any field may be
// a credential, so only Referer is left out, which differs on every page.
func (c *client) digestOfHeader(req *crawler.Request) [sha256.Size]byte {
	header := req.Header.Clone()
	header.Del("Referer")
	u, err := url.Parse(req.URL)
	if err == nil { // Otherwise the request fails, and nothing is cached.
		cookies.Send(c.jar, u, header)
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", header)) // Package fmt sorts the keys.
}
