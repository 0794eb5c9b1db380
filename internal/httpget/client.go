// Package httpget makes single GET requests: with cookies, content decoding, a
// size limit and the private-address guard, and with no redirect or retry.
package httpget

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/crawler/crawler/internal/cookies"
	"github.com/crawler/crawler/internal/netguard"
)

// maxIdleConns is net/http's default of 2 a host raised so far that the
// crawler's own limits decide how many connections stay open.
const maxIdleConns = 512

// ErrUnenforceable reports that the guard was demanded where it cannot work.
var ErrUnenforceable = errors.New("public-only cannot be enforced")

// A NetworkError is a failure to reach a server or to get its whole answer. It
// is a [net.Error], like the errors of net/http's own client.
type NetworkError struct {
	Err       error
	Permanent bool // Trying again soon will not help.
}

func (e *NetworkError) Error() string { return e.Err.Error() }
func (e *NetworkError) Unwrap() error { return e.Err }

// Timeout implements [net.Error].
func (e *NetworkError) Timeout() bool { return IsTimeout(e.Err) }

// Temporary implements [net.Error].
func (e *NetworkError) Temporary() bool { return !e.Permanent }

// Limits are what one request must keep to.
type Limits struct {
	MaxBytes   int64 // The longest decoded body. Zero means DefaultMaxBytes.
	PublicOnly bool  // Refuse to connect to a private address.
}

// A Client is safe for concurrent use.
type Client struct {
	// Two pools, so that a connection opened for a request that may be private
	// is never reused for one that may not.
	open, guarded *http.Transport

	custom     http.RoundTripper // the caller's, used in place of both
	proxy      func(*url.URL) (*url.URL, error)
	jar        http.CookieJar
	timeout    time.Duration
	publicOnly bool
}

// A Config holds the settings of a Client. Every field is optional.
type Config struct {
	Base       *http.Client // It supplies the transport, jar and timeout, where it has them.
	PublicOnly bool         // Every request is guarded, or else it fails.
	TLS        *tls.Config
	Proxy      *url.URL // If it is nil, the environment names the proxy.
}

func (cfg Config) check() error {
	if cfg.Base != nil && cfg.Base.Transport != nil {
		switch {
		case cfg.PublicOnly:
			return fmt.Errorf("%w: the client has a Transport of its own", ErrUnenforceable)
		case cfg.TLS != nil:
			return errors.New("HTTPFetcher.TLSConfig cannot apply to a Client that has its own Transport: set only one of them")
		case cfg.Proxy != nil:
			return errors.New("HTTPFetcher.Proxy cannot apply to a Client that has its own Transport: set only one of them")
		}
	}
	switch {
	case cfg.Proxy == nil:
		return nil
	case !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, cfg.Proxy.Scheme) || cfg.Proxy.Hostname() == "":
		// The URL is not shown, because a password could be in any part of a malformed one.
		return errors.New("the proxy must be a URL such as http://host:port, with the scheme http, https, socks5 or socks5h")
	case cfg.PublicOnly:
		return fmt.Errorf("%w behind the proxy %s", ErrUnenforceable, cfg.Proxy.Host)
	}
	return nil
}

// New returns a Client, or an error if the settings do not go together.
func New(cfg Config) (*Client, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	base := cmp.Or(cfg.Base, &http.Client{})
	c := &Client{
		open:       newTransport(&net.Dialer{}, cfg.TLS),
		guarded:    newTransport(&net.Dialer{Control: netguard.Control}, cfg.TLS),
		custom:     base.Transport,
		proxy:      httpproxy.FromEnvironment().ProxyFunc(),
		jar:        base.Jar,
		timeout:    base.Timeout,
		publicOnly: cfg.PublicOnly,
	}
	if cfg.Proxy != nil {
		c.proxy = func(*url.URL) (*url.URL, error) { return cfg.Proxy, nil }
	}
	c.open.Proxy = func(req *http.Request) (*url.URL, error) { return c.proxy(req.URL) }
	if c.jar == nil {
		c.jar = cookies.NewJar()
	}
	return c, nil
}

func newTransport(dialer *net.Dialer, tlsConfig *tls.Config) *http.Transport {
	// A dial outlives the request that started it, so it needs its own limits.
	const connectTimeout = time.Minute
	dialer.Timeout = connectTimeout
	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        tlsConfig.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		DisableCompression:     true,
		MaxIdleConns:           maxIdleConns,
		MaxIdleConnsPerHost:    maxIdleConns,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ReadBufferSize:         16 << 10, // a typical page in one read
	}
}

// Close closes the idle connections that c opened.
func (c *Client) Close() {
	c.open.CloseIdleConnections()
	c.guarded.CloseIdleConnections()
}

// Do sends req, to which it adds headers. It returns the response, whose Body is
// closed, and the decoded body.
//
// It calls the transport itself, because http.Client.Do turns a malformed
// Location into an error and loses the response.
func (c *Client) Do(req *http.Request, limits Limits) (*http.Response, []byte, error) {
	ctx := req.Context()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
		req = req.WithContext(ctx)
	}
	if req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, nil, fmt.Errorf("the HTTP fetcher cannot read %s: URLs", req.URL.Scheme)
	}
	c.addHeaders(req)
	transport, err := c.transport(req.URL, limits.PublicOnly || c.publicOnly)
	if err != nil {
		return nil, nil, err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, nil, classify(ctx, err)
	}
	cookies.Receive(c.jar, req.URL, resp.Header)
	body, err := readBody(ctx, resp, limits.MaxBytes)
	// Outside 2xx the status is the answer, and a bad body must not hide it.
	if err != nil && (resp.StatusCode/100 == 2 || errors.Is(ctx.Err(), context.Canceled)) {
		return nil, nil, classify(ctx, err)
	}
	return resp, body, nil
}

func (c *Client) addHeaders(req *http.Request) {
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	if req.Header.Get("Accept-Encoding") == "" {
		req.Header.Set("Accept-Encoding", acceptEncoding)
	}
	cookies.Send(c.jar, req.URL, req.Header)
}

func (c *Client) transport(u *url.URL, publicOnly bool) (http.RoundTripper, error) {
	unguarded := c.custom
	if unguarded == nil {
		unguarded = c.open
	}
	if !publicOnly {
		return unguarded, nil
	}
	if c.custom == nil {
		proxy, err := c.proxy(u)
		switch {
		case err != nil:
			return nil, err
		case proxy == nil:
			return c.guarded, nil
		case c.publicOnly:
			return nil, fmt.Errorf("%w behind the proxy %s", ErrUnenforceable, proxy.Host)
		}
	}
	return unguarded, netguard.CheckName(u.Hostname())
}

func classify(ctx context.Context, err error) error {
	if errors.Is(err, ErrTooLarge) || errors.Is(err, netguard.ErrPrivate) {
		return err
	}
	if ctx.Err() != nil {
		err = ctx.Err() // not its cause, which callers would not recognise
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if notTLS {
		err = fmt.Errorf("%w (the server may want http://)", err)
	}
	return &NetworkError{Err: err, Permanent: badCertificate || notTLS}
}

// IsTimeout reports whether err says that time ran out.
func IsTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// IsNetwork reports whether err came from the network or from TLS, so that what
// the server would have said is unknown. It knows the standard library's errors,
// and so works for any fetcher. A refusal by the address guard does not count.
func IsNetwork(err error) bool {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, network := errors.AsType[net.Error](err)
	// A system call's error has the methods of a net.Error, even for a missing file.
	_, errno := netErr.(syscall.Errno) //nolint:errorlint // AsType has unwrapped it already.
	return (certificate || notTLS || network && !errno) && !errors.Is(err, netguard.ErrPrivate)
}
