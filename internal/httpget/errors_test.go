package httpget_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

// assertFinal checks a network error that is not worth a retry.
func assertFinal(t *testing.T, err error, text string) {
	t.Helper()
	require.Error(t, err)
	assert.True(t, strings.HasPrefix(err.Error(), text), "%q must start with %q", err, text)
	assert.True(t, httpget.IsNetwork(err))
	assert.NotErrorIs(t, err, crawler.ErrTransient)
}

func TestTLSErrorsLeadWithTheCause(t *testing.T) {
	s := newServer(t, sayProtocol)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS13}
	s.EnableHTTP2 = false
	s.StartTLS()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	late := func() time.Time { return s.Certificate().NotAfter.Add(time.Hour) }
	for want, config := range map[string]*tls.Config{
		"bad certificate: it is signed by an unknown authority": {RootCAs: x509.NewCertPool()},
		"bad certificate: it is not for ":                       {RootCAs: roots, ServerName: "other.test"},
		"bad certificate: it has expired":                       {RootCAs: roots, Time: late},
	} {
		_, err := get(t, &crawler.HTTPFetcher{TLSConfig: config}, s.URL)
		assertFinal(t, err, want)
		assert.ErrorContains(t, err, "HTTPFetcher.TLSConfig")
		assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))
	}

	_, err := get(t, &crawler.HTTPFetcher{TLSConfig: &tls.Config{RootCAs: roots}}, s.URL)
	assertFinal(t, err, "the server wants a client certificate")

	plain := newServer(t, sayProtocol)
	plain.Start()
	_, err = get(t, newFetcher(t), strings.Replace(plain.URL, "http", "https", 1))
	assertFinal(t, err, "the server does not speak TLS (try "+plain.URL+")")
	assert.ErrorAs(t, err, new(tls.RecordHeaderError))
}

func TestOnlyANameThatSurelyDoesNotExistIsFinal(t *testing.T) {
	dns := newFakeDNS(t)
	s := newServer(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
	s.Start()
	known := strings.Replace(s.URL, "127.0.0.1", "known.test", 1)
	f := newFetcher(t)
	mustGet(t, f, known)

	s.Close() // Otherwise the fetcher would reach it with no look-up.
	dns.fail(dnsmessage.RCodeNameError)
	_, err := get(t, f, "http://typo.test/")
	assertFinal(t, err, "no such host: typo.test (check the spelling)")
	assert.ErrorAs(t, err, new(*net.DNSError))
	_, err = get(t, f, known)
	assert.ErrorIs(t, err, crawler.ErrTransient)

	dns.fail(dnsmessage.RCodeServerFailure)
	_, err = get(t, f, "http://typo.test/")
	assert.ErrorIs(t, err, crawler.ErrTransient)
}

func TestProxyFailuresNameTheProxy(t *testing.T) {
	var status atomic.Int32
	s := newServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })
	s.Start()
	host := s.Listener.Addr().String()
	f := newFetcher(t)
	f.Proxy = &url.URL{Scheme: "http", Host: host, User: url.UserPassword("me", "s3cret")}

	status.Store(http.StatusProxyAuthRequired)
	for _, target := range []string{"http://a.test/", "https://a.test/"} {
		_, err := get(t, f, target)
		assertFinal(t, err, "the proxy "+host+" answered 407 Proxy Authentication Required (put the right user name")
		assert.NotContains(t, err.Error(), "s3cret")
	}

	status.Store(http.StatusBadGateway)
	_, err := get(t, f, "https://a.test/")
	assert.EqualError(t, err, "the proxy "+host+" answered 502 Bad Gateway")
	assert.ErrorIs(t, err, crawler.ErrTransient)

	s.Close()
	_, err = get(t, f, "https://a.test/")
	assert.ErrorContains(t, err, "cannot use the proxy "+host+": ")
	assert.ErrorIs(t, err, crawler.ErrTransient)
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestHandWrittenRoundTripperIsTreatedAsByHTTPClient(t *testing.T) {
	body := func() io.ReadCloser { return io.NopCloser(strings.NewReader("a whole body")) }
	for name, respond := range map[string]func() *http.Response{
		"no response":       func() *http.Response { return nil },
		"no body":           func() *http.Response { return &http.Response{StatusCode: http.StatusOK} },
		"a length, no body": func() *http.Response { return &http.Response{StatusCode: http.StatusOK, ContentLength: 5} },
		"no length":         func() *http.Response { return &http.Response{StatusCode: http.StatusOK, Body: body()} },
		"too small a length": func() *http.Response {
			return &http.Response{StatusCode: http.StatusOK, Body: body(), ContentLength: 5}
		},
	} {
		client := &http.Client{Transport: roundTripFunc(func(*http.Request) (*http.Response, error) { return respond(), nil })}
		got, err := get(t, &crawler.HTTPFetcher{Client: client}, "http://a.test/")
		resp, wantErr := client.Get("http://a.test/")
		require.Equal(t, wantErr != nil, err != nil, "%s: %v", name, err)
		if wantErr == nil {
			want, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			assert.Equal(t, string(want), got, name)
		}
	}
	_, err := httpget.ReadAll(body(), 5, 8)
	assert.ErrorIs(t, err, crawler.ErrTooLarge)
}

func TestResponsesThatAreRefused(t *testing.T) {
	for want, response := range map[string]string{
		"malformed MIME header": "HTTP/1.1 200 OK\r\nno colon\r\nContent-Length: 0\r\n\r\n",
		"decoding deflate":      "HTTP/1.1 200 OK\r\nContent-Encoding: deflate\r\nContent-Length: 3\r\n\r\nK\x04\x00",
	} {
		s := newServer(t, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			require.NoError(t, err)
			_, err = io.WriteString(conn, response)
			assert.NoError(t, errors.Join(err, conn.Close()))
		})
		s.Start()
		_, err := get(t, newFetcher(t), s.URL)
		assert.ErrorContains(t, err, want)
	}
}
