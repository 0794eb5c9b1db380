package crawler

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/httpget"
)

// An HTTPFetcher is the default [Fetcher]. It keeps connections alive, speaks
// HTTP/2, decodes gzip, br and zstd, keeps cookies, and takes its proxy from the
// environment. The zero value is ready to use. Do not change or copy it after
// the first use.
type HTTPFetcher struct {
	// Client, if set, supplies the Transport, Jar and Timeout where it has
	// them: to log in first, or to share connections.
	Client *http.Client

	// PublicOnly sets [Request.PublicOnly] for every request, seeds included.
	//
	// The guard judges the resolved address when it dials. Behind a proxy or the
	// Client's own Transport it does not dial, and can refuse only literal
	// addresses and localhost. There this field makes requests fail outright.
	PublicOnly bool

	once sync.Once
	get  *httpget.Client
	err  error
}

func (f *HTTPFetcher) client() (*httpget.Client, error) {
	f.once.Do(func() { f.get, f.err = httpget.New(f.Client, f.PublicOnly) })
	return f.get, f.err
}

// Fetch implements [Fetcher]. It marks network failures as [Transient].
func (f *HTTPFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	httpReq, err := http.NewRequestWithContext(ctx, http.MethodGet, req.URL, nil)
	if err != nil {
		return nil, err
	}
	if req.Header != nil {
		httpReq.Header = req.Header.Clone()
	}
	resp, body, err := client.Do(httpReq, httpget.Limits{MaxBytes: req.MaxBytes, PublicOnly: req.PublicOnly})
	if network, ok := errors.AsType[*httpget.NetworkError](err); ok && !network.Permanent {
		err = Transient(err)
	}
	if err != nil {
		return nil, err
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Body: body, FetchedAt: time.Now()}, nil
}

// CloseIdleConnections closes the connections that f opened and is not using.
// It leaves those of the Client's own Transport alone.
func (f *HTTPFetcher) CloseIdleConnections() {
	if client, err := f.client(); err == nil {
		client.Close()
	}
}
