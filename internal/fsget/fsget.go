// Package fsget answers requests for file URLs as a static web server would.
package fsget

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"

	"github.com/crawler/crawler/internal/httpget"
)

// Get returns the response for file:///NAME in fsys.
func Get(fsys fs.FS, rawURL string, maxBytes int64) (status int, _ http.Header, body []byte, _ error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Opaque != "" {
		return 0, nil, nil, errors.New("the file fetcher reads only file:///NAME")
	}
	name := strings.TrimPrefix(path.Clean("/"+u.Path), "/")
	asFolder := name == "" || strings.HasSuffix(u.Path, "/")
	if asFolder {
		name = path.Join(name, "index.html")
	}

	info, err := fs.Stat(fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid), errors.Is(err, syscall.ENOTDIR):
		return http.StatusNotFound, http.Header{}, nil, nil
	case err != nil:
		return 0, nil, nil, err
	case info.IsDir() && !asFolder: // Without the slash, its relative links would start one level up.
		location := &url.URL{Path: "/" + name + "/", RawQuery: u.RawQuery}
		return http.StatusMovedPermanently, http.Header{"Location": {location.String()}}, nil, nil
	case !info.Mode().IsRegular(): // Opening a pipe could block for ever.
		return 0, nil, nil, fmt.Errorf("%s is not a regular file", name)
	}

	file, err := fsys.Open(name)
	if err != nil {
		return 0, nil, nil, err
	}
	body, err = httpget.ReadAll(file, info.Size(), maxBytes)
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, nil, nil, err
	}
	// Package mime adds "charset=utf-8", which would overrule what the file declares.
	contentType := cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(body))
	mediaType, _, _ := strings.Cut(contentType, ";")
	return http.StatusOK, http.Header{"Content-Type": {mediaType}}, body, nil
}
