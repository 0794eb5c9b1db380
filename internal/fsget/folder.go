package fsget

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"syscall"

	"github.com/crawler/crawler/internal/weburl"
)

// Root is the URL of a folder that is not published anywhere.
const Root = "file:///"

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
	base = strings.TrimSpace(base)
	switch {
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
	if err != nil {
		return place{}, err
	}
	if f.CleanURLs && !found.isFile() {
		if page, err := f.stat(name + ".html"); err != nil || page.isFile() {
			return page, err
		}
	}
	found.needsSlash = found.info != nil && found.info.IsDir()
	return found, nil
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
		name = strings.NewReplacer(
			"%", "%25", "?", "%3F", "#", "%23", `\`, "%5C",
			" ", "%20", "\t", "%09", "\r", "%0D", "\n", "%0A",
		).Replace(name)
	}
	if u, err := weburl.NewBase(f.Base, nil).Resolve("./" + name); err == nil {
		return u
	}
	return f.Base + name
}
