package chrome

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func TestThirdPartiesGetTheSettingsButNoClientCertificate(t *testing.T) {
	site := &crawler.HTTPFetcher{
		Proxy:     &url.URL{Scheme: "http", Host: "proxy.test"},
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: make([]tls.Certificate, 1)},
	}
	other := newNetwork(site).thirdParty.HTTPFetcher
	assert.Equal(t, site.Proxy, other.Proxy)
	assert.Equal(t, &tls.Config{MinVersion: tls.VersionTLS13}, other.TLSConfig)
	assert.Len(t, site.TLSConfig.Certificates, 1)
}

func TestThirdPartiesGetNoClientCertificateFromATransport(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, len(r.TLS.PeerCertificates))
	}))
	server.TLS, server.EnableHTTP2 = &tls.Config{ClientAuth: tls.RequestClientCert}, true
	server.StartTLS()
	defer server.Close()
	client := server.Client()
	client.Transport.(*http.Transport).TLSClientConfig.Certificates = server.TLS.Certificates
	n := newNetwork(&crawler.HTTPFetcher{Client: client})
	defer n.closeThirdParty()
	for i, f := range []crawler.Fetcher{n.site, n.thirdParty} {
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: server.URL})
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(1-i), string(resp.Body))
	}
}
