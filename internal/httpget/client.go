// Package httpget makes single requests: with cookies, content decoding, a
// size limit and the private-address guard. It follows no redirect, and sends a
// request again only when a connection drops a GET without an answer.
//
// # Connections
//
// A Client opens at most 1,024 sockets. Past that it closes idle ones, and if all are
// busy a request waits, which counts against its timeout. It keeps idle connections
// to 896 servers, each for 90 seconds. Connecting and the TLS handshake have a minute
// each. A response may have 1 MiB of headers, two content encodings and a zstd window
// of 8 MiB.
//
// A resend is not one of the crawler's retries, and its pause does not depend on the
// host's delay. A server that answers HTTP_1_1_REQUIRED is spoken to in HTTP/1.1 from
// then on. If a handshake fails with a remembered address or TLS session, the request
// starts again with a new look-up and a full handshake.
//
// An address is remembered for a minute, or for ten where a certificate is checked.
// It is forgotten when a request gets no answer, or the status 502, 503 or 504. So
// over plain HTTP, an address that has passed to another working server is used for
// the rest of its minute, and for as long as a connection to it stays open. The
// caller's own ClientSessionCache is used if there is one.
//
// The caller's own Transport manages its own connections. Only the limits on
// encodings apply to it, and the limit of three sends over HTTP/2.
//
// # Proxies
//
// A proxy from the environment is not used for loopback addresses. The TLS settings
// also apply to an https proxy. A 407, or any refusal of a tunnel, is a network error
// and not the site's answer.
package httpget

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/crawler/crawler/internal/cookies"
	"github.com/crawler/crawler/internal/netguard"
)

// Limits are what one request must keep to.
type Limits struct {
	MaxBytes   int64 // This limits the decoded body. Zero means DefaultMaxBytes.
	PublicOnly bool  // If it is set, the request may not connect to a private address.

	// TakeBody, if it is set, is offered the decoded body of a 2xx response before
	// any of it is read. If it takes the body, MaxBytes does not apply.
	TakeBody func(resp *http.Response, body io.Reader) (taken bool, err error)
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
	case !IsProxyURL(cfg.Proxy):
		// The URL is not shown, because a password could be in any part of a malformed one.
		return errors.New("the proxy must be a URL such as http://host:port, with the scheme http, https, socks5 or socks5h")
	case cfg.PublicOnly:
		return fmt.Errorf("%w behind the proxy %s", ErrUnenforceable, cfg.Proxy.Host)
	}
	return nil
}

// IsProxyURL reports whether u names a kind of proxy that a Client can use.
func IsProxyURL(u *url.URL) bool {
	return u.Hostname() != "" && slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme)
}

// A Client is safe for concurrent use.
type Client struct {
	pool       *pool
	custom     http.RoundTripper // If the caller gave a transport, it is used in place of the pool.
	proxy      func(*url.URL) (*url.URL, error)
	jar        http.CookieJar
	timeout    time.Duration
	publicOnly bool
	decoders   decoders
	chunks     chunkPool
}

// New returns a Client, or an error if the settings do not go together.
func New(cfg Config) (*Client, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	base := cmp.Or(cfg.Base, &http.Client{})
	c := &Client{
		pool:       newPool(cfg.TLS),
		custom:     base.Transport,
		proxy:      httpproxy.FromEnvironment().ProxyFunc(),
		jar:        base.Jar,
		timeout:    base.Timeout,
		publicOnly: cfg.PublicOnly,
	}
	if cfg.Proxy != nil {
		c.proxy = func(*url.URL) (*url.URL, error) { return cfg.Proxy, nil }
	}
	if c.jar == nil {
		c.jar = cookies.NewJar()
	}
	return c, nil
}

// Close closes the idle connections that c opened.
func (c *Client) Close() { c.pool.closeIdle() }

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
	}
	if req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, nil, fmt.Errorf("the HTTP fetcher cannot read %s: URLs", req.URL.Scheme)
	}
	to, proxy, err := c.route(req.URL, limits.PublicOnly || c.publicOnly)
	if err != nil {
		return nil, nil, err
	}
	c.addHeaders(req)

	var r result
	if c.custom != nil {
		r = c.sendThroughCustom(ctx, req, limits)
	} else {
		r = c.sendThroughPool(ctx, req, to, proxy, limits)
	}
	if taker, ok := errors.AsType[takerError](r.err); ok {
		return nil, nil, taker.error
	}
	// Outside 2xx the status is the answer, and a bad body must not hide it.
	statusIsTheAnswer := r.resp != nil && r.resp.StatusCode/100 != 2
	if r.err == nil || (statusIsTheAnswer && !wasStopped(ctx)) {
		return r.resp, r.body, nil
	}
	return nil, nil, explain(ctx, r.err, req.URL, proxy, r.answeredBefore)
}

// wasStopped reports whether ctx was cancelled for another reason than a timeout.
func wasStopped(ctx context.Context) bool {
	return errors.Is(ctx.Err(), context.Canceled) && !IsTimeout(context.Cause(ctx))
}

// route decides how a request reaches u. The proxy is nil for a direct connection.
func (c *Client) route(u *url.URL, publicOnly bool) (to destination, proxy *url.URL, err error) {
	if c.custom == nil {
		proxy, err = c.proxy(u)
		if err != nil {
			return to, nil, err
		}
	}
	direct := c.custom == nil && proxy == nil
	switch {
	case proxy != nil && c.publicOnly:
		err = fmt.Errorf("%w behind the proxy %s", ErrUnenforceable, proxy.Host)
	case publicOnly && !direct:
		err = netguard.CheckName(u.Hostname())
	}
	to = destination{scheme: u.Scheme, host: u.Host, guarded: publicOnly && direct}
	if proxy != nil && proxy.Scheme == "http" && u.Scheme == "http" {
		to.host = anyHost
	}
	return to, proxy, err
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
