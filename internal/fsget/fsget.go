// Package fsget answers requests from folders, as a static web server would.
//
// A [Server] is the one fetcher of folders. The root imports this package, which so
// cannot name the root's types. Each user copies a request's fields in and out.
package fsget

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/weburl"
)

// Get returns the response for file:///NAME in fsys.
func Get(fsys fs.FS, rawURL string, maxBytes int64) (status int, _ http.Header, body []byte, _ error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Opaque != "" {
		return 0, nil, nil, errors.New("the file fetcher reads only file:///NAME")
	}
	resp, err := Folder{FS: fsys, Base: Root}.get(Request{URL: "file://" + u.RequestURI(), MaxBytes: maxBytes})
	return resp.Status, resp.Header, resp.Body, err
}

// A Server stands in for the hosts where some folders are published.
type Server struct {
	Folders []Folder

	// AsksHost reports whether the crawl may ask the real host of u for what lies
	// outside the folders. That host's own robots.txt and sitemaps then count.
	AsksHost func(u string) bool

	// ETags gives each file a tag, so that a store can tell whether it has changed.
	ETags bool
}

// A Request is the part of a crawler.Request that matters to a folder.
type Request struct {
	URL      string
	Header   http.Header
	MaxBytes int64

	// IsRobots and IsSitemap give the purpose. A link to such a file sets neither.
	IsRobots, IsSitemap bool

	// WantsBody may be nil. If it returns false, the response has no body, and the
	// file may be of any size.
	WantsBody func(http.Header) bool
}

// A Response is the part of a crawler.Response that a folder can give.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Holding returns the index of the folder that u leads into, or -1. If one folder is
// published inside another, the inner one wins.
func (s *Server) Holding(u string) int {
	best := -1
	for i, f := range s.Folders {
		isInner := best < 0 || len(f.Base) > len(s.Folders[best].Base)
		if isInner && f.Holds(u) {
			best = i
		}
	}
	return best
}

// Holds reports whether u leads into a folder. No robots.txt applies to such a URL.
func (s *Server) Holds(u string) bool { return s.Holding(u) >= 0 }

// SharesHost reports whether u is on a host where a folder is published.
func (s *Server) SharesHost(u string) bool {
	return slices.ContainsFunc(s.Folders, func(f Folder) bool { return f.SharesHost(u) })
}

// Answers reports whether a request is for [Server.Fetch]. If not, it is for the web.
func (s *Server) Answers(req Request) bool {
	if weburl.IsFile(req.URL) || s.Holds(req.URL) {
		return true
	}
	// Looking for a folder's sitemap must not bring in a host that is otherwise left alone.
	return (req.IsRobots || req.IsSitemap) && s.SharesHost(req.URL) && !s.AsksHost(req.URL)
}

// Fetch returns the response to a request that the server [Server.Answers].
func (s *Server) Fetch(ctx context.Context, req Request) (Response, error) {
	if err := ctx.Err(); err != nil {
		return Response{}, err
	}
	i := s.Holding(req.URL)
	if i < 0 || req.IsRobots { // A folder's robots.txt is for others, once it is published.
		return Response{Status: http.StatusNotFound}, nil
	}
	resp, err := s.Folders[i].get(req)
	if err != nil || !s.ETags || resp.Status != http.StatusOK {
		return resp, err
	}
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(resp.Body))
	if req.Header.Get("If-None-Match") == etag {
		return Response{Status: http.StatusNotModified}, nil
	}
	resp.Header.Set("ETag", etag)
	return resp, nil
}

// get returns the response for a URL that the folder holds.
func (f Folder) get(req Request) (Response, error) {
	if weburl.Origin(req.URL) != weburl.Origin(f.Base) { // It differs by its scheme or by "www.".
		return redirect(weburl.Origin(f.Base) + weburl.PathAndQuery(req.URL)), nil
	}
	rest, _ := f.below(req.URL)
	found, err := f.find(rest)
	switch {
	case err != nil:
		return Response{}, err
	case found.needsSlash: // Without the slash, its relative links would start one level up.
		_, query, _ := strings.Cut(req.URL, "?")
		location := &url.URL{Path: path.Clean(pathOf(req.URL)) + "/", RawQuery: query}
		return redirect(location.String()), nil
	case found.info == nil:
		return Response{Status: http.StatusNotFound, Header: http.Header{}}, nil
	case !found.info.Mode().IsRegular(): // Opening a pipe could block for ever.
		return Response{}, fmt.Errorf("%s is not a regular file", found.name)
	}

	file, err := f.FS.Open(found.name)
	if err != nil {
		return Response{}, err
	}
	resp, err := read(file, found, req)
	if err := errors.Join(err, file.Close()); err != nil {
		return Response{}, err
	}
	return resp, nil
}

func redirect(location string) Response {
	return Response{Status: http.StatusMovedPermanently, Header: http.Header{"Location": {location}}}
}

func read(file io.Reader, found place, req Request) (resp Response, err error) {
	contentType := mime.TypeByExtension(path.Ext(found.name))
	if contentType == "" {
		const sniffLength = 512
		start, err := io.ReadAll(io.LimitReader(file, sniffLength))
		if err != nil {
			return Response{}, err
		}
		contentType = http.DetectContentType(start)
		file = io.MultiReader(bytes.NewReader(start), file)
	}
	// Package mime adds "charset=utf-8", which would overrule what the file declares.
	mediaType, _, _ := strings.Cut(contentType, ";")
	resp = Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {mediaType}}}
	if req.WantsBody == nil || req.WantsBody(resp.Header) {
		resp.Body, err = httpget.ReadAll(file, found.info.Size(), req.MaxBytes)
	}
	return resp, err
}
