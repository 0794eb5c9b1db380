package chrome

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/text"
)

// A document is a page to render: what was asked, and what the server sent.
type document struct {
	req  crawler.Request // Its URL is in canonical form.
	resp *crawler.Response
}

func (d document) maxBytes() int64 {
	if d.req.MaxBytes <= 0 {
		return httpget.DefaultMaxBytes
	}
	return d.req.MaxBytes
}

// isOwnSite reports whether a canonical URL is in the page's registered domain.
func (d document) isOwnSite(target string) bool {
	from, err := url.Parse(d.req.URL)
	if err != nil {
		return false
	}
	to, err := url.Parse(target)
	if err != nil {
		return false
	}
	return crawler.SameDomain(from, to)
}

// forBrowser returns the response in a form that a browser shows, and does not save.
func (d document) forBrowser() *crawler.Response {
	header := d.resp.Header.Clone()
	header.Del("Content-Disposition")
	header.Set("Content-Type", cmp.Or(text.ContentType(header), "text/html"))
	return &crawler.Response{Status: http.StatusOK, Header: header, Body: d.resp.Body}
}

// withHTML returns the response with the rendered html for its body.
func (d document) withHTML(html string) (*crawler.Response, error) {
	if err := httpget.CheckSize(int64(len(html)), d.maxBytes()); err != nil {
		return nil, err
	}
	resp := *d.resp
	resp.Body = []byte(html)
	resp.Header = d.resp.Header.Clone()
	resp.Header.Set("Content-Type", "text/html; charset=utf-8")
	if text.KindOf(text.ContentType(d.resp.Header), d.resp.Body) == text.XHTML {
		resp.Header.Set("Content-Type", "application/xhtml+xml; charset=utf-8")
	}
	// These headers describe the document as it was sent, before scripts changed it.
	for _, name := range []string{"Content-Length", "Etag", "Last-Modified"} {
		resp.Header.Del(name)
	}
	return &resp, nil
}

// redirectTo returns the response that stands for a script's leaving the page.
func (d document) redirectTo(target string) *crawler.Response {
	return &crawler.Response{Status: http.StatusFound, Header: http.Header{"Location": {target}}, FetchedAt: d.resp.FetchedAt}
}
