package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/crawler/crawler/internal/httpget"
)

// FSFetcher returns a [Fetcher] that serves file:///NAME from fsys, and nothing
// else, as a static web server would. It types a file by its extension, serves
// a folder's index.html, redirects a folder's name to the same with a final
// slash, and answers 404 for what is missing.
func FSFetcher(fsys fs.FS) Fetcher { return fsFetcher{fsys} }

type fsFetcher struct{ fs.FS }

func (f fsFetcher) Fetch(ctx context.Context, req *Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	u, err := url.Parse(req.URL)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Opaque != "" {
		return nil, errors.New("the file fetcher reads only file:///NAME")
	}
	name := strings.TrimPrefix(path.Clean("/"+u.Path), "/")
	asFolder := name == "" || strings.HasSuffix(u.Path, "/")
	if asFolder {
		name = path.Join(name, "index.html")
	}

	resp := &Response{Status: http.StatusOK, Header: http.Header{}, FetchedAt: time.Now()}
	info, err := fs.Stat(f.FS, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid), errors.Is(err, syscall.ENOTDIR):
		resp.Status = http.StatusNotFound
		return resp, nil
	case err != nil:
		return nil, err
	case info.IsDir() && !asFolder: // or its relative links would start one level up
		resp.Status = http.StatusMovedPermanently
		resp.Header.Set("Location", (&url.URL{Path: "/" + name + "/", RawQuery: u.RawQuery}).String())
		return resp, nil
	case !info.Mode().IsRegular(): // opening a pipe could block for ever
		return nil, fmt.Errorf("%s is not a regular file", name)
	}

	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	resp.Body, err = httpget.ReadAll(file, info.Size(), req.MaxBytes)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	// Package mime adds "charset=utf-8", which would overrule the file's own word.
	contentType := cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(resp.Body))
	mediaType, _, _ := strings.Cut(contentType, ";")
	resp.Header.Set("Content-Type", mediaType)
	return resp, nil
}
