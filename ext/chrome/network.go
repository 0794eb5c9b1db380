package chrome

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// A document is a page to render: what was asked, and what the server sent.
type document struct {
	req  crawler.Request // Its URL is in canonical form.
	resp *crawler.Response
}

// A network makes a page's requests with no more rights than the page has.
type network struct {
	site *crawler.HTTPFetcher
	// thirdParty has neither the cookies nor the client certificates of site. With
	// them, any page could act as the user on a site where they are logged in.
	thirdParty *crawler.HTTPFetcher
	copied     *http.Transport // It is set if thirdParty has a copy of the user's Transport.
}

func newNetwork(site *crawler.HTTPFetcher) network {
	other := &crawler.HTTPFetcher{PublicOnly: site.PublicOnly, TLSConfig: withoutClientCertificates(site.TLSConfig), Proxy: site.Proxy}
	n := network{site: site, thirdParty: other}
	if site.Client != nil {
		other.Client = &http.Client{Transport: site.Client.Transport, Timeout: site.Client.Timeout}
		if t, ok := site.Client.Transport.(*http.Transport); ok && hasClientCertificates(t.TLSClientConfig) {
			t = t.Clone()
			t.TLSClientConfig = withoutClientCertificates(t.TLSClientConfig)
			// With the original's HTTP/2 handler, the copy would share that one's connections.
			t.TLSNextProto, t.TLSClientConfig.NextProtos = nil, nil
			other.Client.Transport, n.copied = t, t
		}
	}
	return n
}

func (n network) closeThirdParty() {
	if n.thirdParty.CloseIdleConnections(); n.copied != nil {
		n.copied.CloseIdleConnections()
	}
}

func hasClientCertificates(config *tls.Config) bool {
	return config != nil && (len(config.Certificates) > 0 || config.GetClientCertificate != nil)
}

func withoutClientCertificates(config *tls.Config) *tls.Config {
	if config = config.Clone(); config != nil {
		config.Certificates, config.GetClientCertificate, config.ClientSessionCache = nil, nil, nil
	}
	return config
}

// get makes a request for the page. It changes header, which comes from the browser.
func (n network) get(ctx context.Context, page crawler.Request, rawURL string, header http.Header) (*crawler.Response, error) {
	u, _, err := weburl.ParseSeed(rawURL)
	if err != nil {
		return nil, err
	}
	header.Del("Accept-Encoding")
	for name, values := range page.Header {
		switch name = http.CanonicalHeaderKey(name); name {
		case "Accept", "If-None-Match", "If-Modified-Since": // These apply only to the document itself.
		case "User-Agent":
			header[name] = values
		default:
			if weburl.Origin(u) == weburl.Origin(page.URL) {
				header[name] = values
			}
		}
	}
	from, err := url.Parse(page.URL)
	if err != nil {
		return nil, err
	}
	to, err := url.Parse(u)
	if err != nil {
		return nil, err
	}
	fetcher := n.thirdParty
	if crawler.SameDomain(from, to) {
		fetcher = n.site
	}
	return fetcher.Fetch(ctx, &crawler.Request{
		URL:        u,
		Header:     header,
		MaxBytes:   page.MaxBytes,
		PublicOnly: page.PublicOnly || weburl.Address(u) != weburl.Address(page.URL),
	})
}
