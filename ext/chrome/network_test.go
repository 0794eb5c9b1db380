package chrome

import (
	"crypto/tls"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

func TestThirdPartiesGetTheSettingsButNoClientCertificate(t *testing.T) {
	site := &crawler.HTTPFetcher{
		Proxy:     &url.URL{Scheme: "http", Host: "proxy.test"},
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: make([]tls.Certificate, 1)},
	}
	other := newNetwork(site).thirdParty
	assert.Equal(t, site.Proxy, other.Proxy)
	assert.Equal(t, &tls.Config{MinVersion: tls.VersionTLS13}, other.TLSConfig)
	assert.Len(t, site.TLSConfig.Certificates, 1)
}
