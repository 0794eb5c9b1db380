package httpget_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveResumed starts a server that says whether the handshake was resumed, and ends the connection.
func serveResumed(t *testing.T, config *tls.Config) *httptest.Server {
	s := newServer(t, func(w http.ResponseWriter, req *http.Request) { sayAndClose(fmt.Sprint(req.TLS.DidResume))(w, req) })
	s.TLS, s.EnableHTTP2 = config, false
	s.StartTLS()
	return s
}

func TestEachPortResumesItsOwnSession(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		a, b := serveResumed(t, &tls.Config{MaxVersion: version}), serveResumed(t, &tls.Config{MaxVersion: version})
		f := trusting(t, a)
		for _, want := range []string{"false", "true", "true"} {
			assert.Equal(t, want, mustGet(t, f, a.URL))
			assert.Equal(t, want, mustGet(t, f, b.URL))
		}
		assert.Nil(t, f.TLSConfig.ClientSessionCache, "the caller's config must not change")
		assert.Nil(t, f.TLSConfig.NextProtos, "the caller's config must not change")
	}
}

func TestCallersChoicesAboutSessionsHold(t *testing.T) {
	s := serveResumed(t, nil)
	for name, config := range map[string]*tls.Config{
		"no tickets":            {SessionTicketsDisabled: true},
		"VerifyPeerCertificate": {VerifyPeerCertificate: func([][]byte, [][]*x509.Certificate) error { return nil }},
		"GetClientCertificate":  {GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &tls.Certificate{}, nil }},
	} {
		f := newFetcher(t)
		f.TLSConfig, config.InsecureSkipVerify = config, true
		for range 2 {
			assert.Equal(t, "false", mustGet(t, f, s.URL), name)
		}
	}

	shared := tls.NewLRUClientSessionCache(1)
	for _, want := range []string{"false", "true"} {
		f := newFetcher(t)
		f.TLSConfig.ClientSessionCache = shared
		assert.Equal(t, want, mustGet(t, f, s.URL))
	}
}

func TestServerThatFailsToResumeCostsNoPage(t *testing.T) {
	var refused atomic.Int32
	s := serveResumed(t, &tls.Config{UnwrapSession: func([]byte, tls.ConnectionState) (*tls.SessionState, error) {
		refused.Add(1)
		return nil, errors.New("the handshake ends here")
	}})
	f := newFetcher(t)
	for range 4 {
		assert.Equal(t, "false", mustGet(t, f, s.URL))
	}
	assert.EqualValues(t, 1, refused.Load(), "the fetcher must remember it")

	f = newFetcher(t)
	mustGet(t, f, s.URL)
	inParallel(8, func(int) {
		_, err := get(t, f, s.URL)
		assert.NoError(t, err)
	})
}

func TestCertificateThatExpiresIsRefusedDespiteItsSession(t *testing.T) {
	s := serveResumed(t, nil)
	var expired atomic.Bool
	f := trusting(t, s)
	f.TLSConfig.Time = func() time.Time {
		if expired.Load() {
			return s.Certificate().NotAfter.Add(time.Hour)
		}
		return time.Now()
	}
	mustGet(t, f, s.URL)
	require.Equal(t, "true", mustGet(t, f, s.URL))
	expired.Store(true)
	_, err := get(t, f, s.URL)
	assertFinal(t, err, "bad certificate: it has expired")
}
