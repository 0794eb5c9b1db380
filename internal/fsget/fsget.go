// Package fsget answers requests from a folder, as a static web server would.
package fsget

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/weburl"
)

// Root is the URL of a folder that is not published anywhere.
const Root = "file:///"

// Get returns the response for file:///NAME in fsys.
func Get(fsys fs.FS, rawURL string, maxBytes int64) (status int, _ http.Header, body []byte, _ error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Opaque != "" {
		return 0, nil, nil, errors.New("the file fetcher reads only file:///NAME")
	}
	return Folder{FS: fsys, Base: Root}.Get("file://"+u.RequestURI(), maxBytes, nil)
}

// A Folder is a tree of files, and the way in which a host publishes it. Its
// methods take URLs in the spelling of package weburl.
type Folder struct {
	FS        fs.FS
	Base      string // The URL of the folder itself, as [ParseBase] gives it.
	CleanURLs bool   // The host serves about.html for /about.
}

// ParseBase returns the URL of a folder that is published at base. A bare path
// such as /docs/ leaves the host open, and "" means [Root].
func ParseBase(base string) (string, error) {
	switch base = strings.TrimSpace(base); {
	case strings.HasPrefix(base, "//"):
		base = "https:" + base
	case base == "" || base[0] == '/':
		base = "file://" + base
	}
	parsed, user, err := weburl.ParseSeed(base)
	if err != nil || user != nil || strings.ContainsAny(base, "?#") {
		return "", fmt.Errorf("%.200q is not a URL such as https://example.com/docs/, or a path such as /docs/", weburl.Redact(base))
	}
	return strings.TrimSuffix(parsed, "/") + "/", nil
}

// SharesHost reports whether u is on the host where the folder is published. As in
// the crawler's default scope, a leading "www." and the scheme make no difference.
func (f Folder) SharesHost(u string) bool {
	return weburl.IsFile(u) == weburl.IsFile(f.Base) && weburl.Site(weburl.Host(u)) == weburl.Site(weburl.Host(f.Base))
}

// Holds reports whether u leads into the folder, even if no such file is there.
func (f Folder) Holds(u string) bool {
	_, holds := f.below(u)
	return holds
}

// below returns the part of u's path that comes after the folder's own. That is
// empty, or else it starts with a slash.
func (f Folder) below(u string) (rest string, ok bool) {
	if !f.SharesHost(u) {
		return "", false
	}
	rest, ok = strings.CutPrefix(pathOf(u), strings.TrimSuffix(pathOf(f.Base), "/"))
	return rest, ok && (rest == "" || rest[0] == '/')
}

// pathOf returns the path of u without its escapes.
func pathOf(u string) string {
	escaped, _, _ := strings.Cut(weburl.PathAndQuery(u), "?")
	if unescaped, err := url.PathUnescape(escaped); err == nil {
		return unescaped
	}
	return escaped
}

// A place is what a URL leads to. Its zero value means that nothing is there.
type place struct {
	name       string
	info       fs.FileInfo
	needsSlash bool // The URL names a folder, and lacks the final slash.
}

// find looks up a path as below gives it.
func (f Folder) find(rest string) (place, error) {
	name := strings.TrimPrefix(path.Clean("/"+rest), "/")
	if strings.HasSuffix(rest, "/") {
		return f.stat(path.Join(name, "index.html"))
	}
	if name == "" {
		return place{needsSlash: true}, nil
	}
	found, err := f.stat(name)
	if f.CleanURLs && err == nil && (found.info == nil || found.info.IsDir()) {
		if page, err := f.stat(name + ".html"); err != nil || page.isFile() {
			return page, err
		}
	}
	found.needsSlash = found.info != nil && found.info.IsDir()
	return found, err
}

func (p place) isFile() bool { return p.info != nil && !p.info.IsDir() }

func (f Folder) stat(name string) (place, error) {
	info, err := fs.Stat(f.FS, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.ENOTDIR) {
		return place{}, nil
	}
	return place{name: name, info: info}, err
}

// File returns the name of the file that is served for u, or "" if there is none.
func (f Folder) File(u string) string {
	if rest, ok := f.below(u); ok {
		if found, err := f.find(rest); err == nil && found.isFile() {
			return found.name
		}
	}
	return ""
}

// URL returns the usual URL of a file. Others may lead to it too, as /index.html
// and /?page=1 lead to the file of /.
func (f Folder) URL(name string) string {
	if path.Base(name) == "index.html" {
		name = strings.TrimSuffix(name, "index.html")
	} else if clean, ok := strings.CutSuffix(name, ".html"); ok && f.CleanURLs {
		if found, err := f.find("/" + clean); err == nil && found.name == name {
			name = clean
		}
	}
	// These are the characters to which a URL would give another meaning.
	if strings.ContainsAny(name, "%?#\\ \t\r\n") {
		name = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23", `\`, "%5C", " ", "%20", "\t", "%09", "\r", "%0D", "\n", "%0A").Replace(name)
	}
	if u, err := weburl.NewBase(f.Base, nil).Resolve("./" + name); err == nil {
		return u
	}
	return f.Base + name
}

// Get returns the response for a URL that the folder holds. If wantBody is set and
// returns false, the response has no body, and the file may be of any size.
func (f Folder) Get(u string, maxBytes int64, wantBody func(http.Header) bool) (status int, _ http.Header, body []byte, _ error) {
	if weburl.Origin(u) != weburl.Origin(f.Base) {
		return http.StatusMovedPermanently, http.Header{"Location": {weburl.Origin(f.Base) + weburl.PathAndQuery(u)}}, nil, nil
	}
	rest, _ := f.below(u)
	found, err := f.find(rest)
	switch {
	case err != nil:
		return 0, nil, nil, err
	case found.needsSlash: // Without the slash, its relative links would start one level up.
		_, query, _ := strings.Cut(u, "?")
		location := &url.URL{Path: path.Clean(pathOf(u)) + "/", RawQuery: query}
		return http.StatusMovedPermanently, http.Header{"Location": {location.String()}}, nil, nil
	case found.info == nil:
		return http.StatusNotFound, http.Header{}, nil, nil
	case !found.info.Mode().IsRegular(): // Opening a pipe could block for ever.
		return 0, nil, nil, fmt.Errorf("%s is not a regular file", found.name)
	}

	file, err := f.FS.Open(found.name)
	if err != nil {
		return 0, nil, nil, err
	}
	header, body, err := read(file, found, maxBytes, wantBody)
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, nil, nil, err
	}
	return http.StatusOK, header, body, nil
}

func read(file io.Reader, found place, maxBytes int64, wantBody func(http.Header) bool) (http.Header, []byte, error) {
	contentType := mime.TypeByExtension(path.Ext(found.name))
	if contentType == "" {
		const sniffLength = 512
		start, err := io.ReadAll(io.LimitReader(file, sniffLength))
		if err != nil {
			return nil, nil, err
		}
		contentType, file = http.DetectContentType(start), io.MultiReader(bytes.NewReader(start), file)
	}
	// Package mime adds "charset=utf-8", which would overrule what the file declares.
	mediaType, _, _ := strings.Cut(contentType, ";")
	header := http.Header{"Content-Type": {mediaType}}
	if wantBody != nil && !wantBody(header) {
		return header, nil, nil
	}
	body, err := httpget.ReadAll(file, found.info.Size(), maxBytes)
	return header, body, err
}
