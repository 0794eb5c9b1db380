package chrome

import (
	"context"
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
}

func newNetwork(site *crawler.HTTPFetcher) network {
	n := network{site: site, thirdParty: &crawler.HTTPFetcher{PublicOnly: site.PublicOnly, TLSConfig: site.TLSConfig.Clone(), Proxy: site.Proxy}}
	if config := n.thirdParty.TLSConfig; config != nil {
		config.Certificates, config.GetClientCertificate, config.ClientSessionCache = nil, nil, nil
	}
	if site.Client != nil {
		n.thirdParty.Client = &http.Client{Transport: site.Client.Transport, Timeout: site.Client.Timeout}
	}
	return n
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
