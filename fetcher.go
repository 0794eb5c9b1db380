package crawler

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/httpget"
)

// A Fetcher makes one request: it follows no redirect and makes no retry, since the
// crawler applies its scope, robots.txt and pacing to each.
//
// Fetch is called concurrently. It returns promptly, with the context's error,
// once that is done. Any status is a Response, not an error. An error is final
// unless it is a timeout or marked by [Transient]. For robots.txt, a final error
// that is not a [net.Error] or a TLS error means that there is no such file, so a
// fake need not know about it.
//
// A Fetcher that dials must keep to the request's PublicOnly. It should stop
// reading at MaxBytes, which the crawler checks only afterwards.
//
// Fetch must not change the request, and the response belongs to the caller.
// Whoever makes a Fetcher closes it. crawlertest.TestFetcher checks these rules.
type Fetcher interface {
	Fetch(ctx context.Context, req *Request) (*Response, error)
}

// FetcherFunc makes a function a [Fetcher].
type FetcherFunc func(context.Context, *Request) (*Response, error)

// Fetch calls f.
func (f FetcherFunc) Fetch(ctx context.Context, req *Request) (*Response, error) { return f(ctx, req) }

// A Request asks for one URL.
type Request struct {
	URL    string
	Header http.Header

	// MaxBytes caps the decoded body: a longer one is [ErrTooLarge], never a
	// cut page. Zero means 64 MiB.
	MaxBytes int64

	// PublicOnly refuses private, loopback and link-local addresses. The crawler
	// sets it for every host that neither a seed nor [WithPrivateHosts] names.
	PublicOnly bool

	// Method is "" for GET. A Fetcher that sends another method confirms it in
	// [Response.Method]. One that does not know these fields sends a GET, and the
	// crawler then fails the URL.
	Method string `json:",omitempty"`
	Body   []byte `json:"-"` // It may hold a password, so do not log or save it.

	Purpose Purpose `json:"-"`

	// TakeBody, if it is set, wants to see a 2xx response before its body is read.
	// A Fetcher that can stream calls it before Fetch returns, with the status and
	// header, and with a reader of the decoded body to which MaxBytes does not apply.
	//
	// If TakeBody returns an error, Fetch returns that error. If it returns true,
	// the Fetcher reads no more, and returns the response with no Body. If it
	// returns false, it has read nothing, and the Fetcher goes on as usual.
	//
	// A Fetcher may ignore TakeBody, and the crawler then calls it on the whole body.
	// A wrapper that needs every body sets it to nil in its copy of the request.
	TakeBody func(resp *Response, body io.Reader) (taken bool, err error) `json:"-"`
}

// A Purpose says what a request is for. The zero value says that it is unknown.
type Purpose int

// The purposes.
const (
	PurposePage    Purpose = iota + 1 // A seed or a link leads to the URL.
	PurposeAsset                      // A page loads the URL in order to be shown, and none has linked to it.
	PurposeRobots                     // The URL is a robots.txt, or one redirects to it.
	PurposeSitemap                    // The URL is a sitemap or a sitemap index.

	// PurposeProbe asks only whether a URL answers: to see if a failing host is down
	// (see [WithMaxOutage]), or before [WithPrune] deletes anything. The crawler looks
	// at the status alone, so a Fetcher need not read, render or record the body.
	PurposeProbe
)

// String returns "page", "asset", "robots.txt", "sitemap", "probe" or "unknown".
func (p Purpose) String() string {
	switch p {
	case PurposePage:
		return "page"
	case PurposeAsset:
		return "asset"
	case PurposeRobots:
		return "robots.txt"
	case PurposeSitemap:
		return "sitemap"
	case PurposeProbe:
		return "probe"
	}
	return "unknown"
}

// A Response is a server's whole answer.
type Response struct {
	Status    int // Zero means 200, so that a fake is one line.
	Header    http.Header
	Body      []byte    // Any content encoding is removed. The charset is as it was sent.
	FetchedAt time.Time // The crawler fills it in if it is zero.
	Method    string    `json:",omitempty"` // The [Request.Method] that was sent.
}

// An HTTPFetcher is the default [Fetcher]. It keeps connections alive, speaks
// HTTP/2, decodes gzip, br and zstd, keeps cookies as a browser does, and by
// default takes its proxy from the environment. It opens at most 1,024 sockets,
// or half of the files that the process may open if that is fewer. It remembers each
// host's address for a few minutes, and resumes TLS sessions.
//
// If a connection drops a GET without an answer, as an idle one may, the fetcher
// sends it on a new connection, at most three times in all. It sends any other
// method again only if the server says that it has not acted on the request.
//
// The zero value is ready to use. Do not change or copy it after the first use.
type HTTPFetcher struct {
	// Client, if set, supplies the Transport, Jar and Timeout where it has
	// them: to log in first, or to share connections. The fetcher's bounds on
	// sockets and cookies do not apply to a Transport or Jar of the caller's.
	Client *http.Client

	// PublicOnly sets [Request.PublicOnly] for every request, seeds included.
	//
	// The fetcher checks the resolved address when it connects. Behind a proxy or
	// the Client's own Transport it does not make the connection itself, so it can
	// refuse only literal addresses and localhost. That is not enough for this
	// field, so in those cases every request fails.
	PublicOnly bool

	// TLSConfig, if set, is used for every TLS connection: to trust a private
	// certificate authority, or to present a client certificate. The address
	// guard and HTTP/2 keep working. It is an error to set it together with a
	// Client that has its own Transport.
	TLSConfig *tls.Config

	// Proxy, if set, carries every request, whatever the environment says. Its
	// scheme is http, https, socks5 or socks5h, and it may hold a user name and
	// password. It is an error to set it together with PublicOnly, or with a
	// Client that has its own Transport.
	Proxy *url.URL

	once sync.Once
	get  *httpget.Client
	err  error
}

func (f *HTTPFetcher) client() (*httpget.Client, error) {
	f.once.Do(func() {
		f.get, f.err = httpget.New(httpget.Config{Base: f.Client, PublicOnly: f.PublicOnly, TLS: f.TLSConfig, Proxy: f.Proxy})
	})
	return f.get, f.err
}

// Fetch implements [Fetcher]. It marks network failures as [Transient], except
// those that a retry would not mend: a name that does not exist, a bad
// certificate, a server that does not speak TLS, and a proxy's refusal.
func (f *HTTPFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	var sent io.Reader
	if len(req.Body) > 0 {
		sent = bytes.NewReader(req.Body)
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.Method, req.URL, sent)
	if err != nil {
		return nil, err
	}
	for name, values := range req.Header {
		httpReq.Header[name] = slices.Clip(values) // An append then cannot write to the caller's slice.
	}
	limits := httpget.Limits{MaxBytes: req.MaxBytes, PublicOnly: req.PublicOnly}
	if req.TakeBody != nil {
		limits.TakeBody = func(resp *http.Response, body io.Reader) (bool, error) {
			return req.TakeBody(&Response{Status: resp.StatusCode, Header: resp.Header, Method: req.Method}, body)
		}
	}
	resp, body, err := client.Do(httpReq, limits)
	if network, ok := errors.AsType[*httpget.NetworkError](err); ok && !network.Permanent {
		err = Transient(err)
	}
	if err != nil {
		return nil, err
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Body: body, FetchedAt: time.Now(), Method: req.Method}, nil
}

// CloseIdleConnections closes the connections that f opened and is not using.
// It leaves those of the Client's own Transport alone.
func (f *HTTPFetcher) CloseIdleConnections() {
	if client, err := f.client(); err == nil {
		client.Close()
	}
}

// FSFetcher returns a [Fetcher] that serves file:///NAME from fsys, and nothing
// else, as a static web server would. It types a file by its extension, serves
// a folder's index.html, redirects a folder's name to the same with a final
// slash, and answers 404 for what is missing.
func FSFetcher(fsys fs.FS) Fetcher { return fsFetcher{fsys} }

type fsFetcher struct{ fsys fs.FS }

func (f fsFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if req.Method != "" && req.Method != http.MethodGet {
		return nil, fmt.Errorf("the file fetcher cannot send %s", req.Method)
	}
	code, header, body, err := fsget.Get(f.fsys, req.URL, req.MaxBytes)
	if err != nil {
		return nil, err
	}
	return &Response{Status: code, Header: header, Body: body, FetchedAt: time.Now()}, nil
}
