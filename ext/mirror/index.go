package mirror

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/crawler/crawler/internal/folder"
)

// collection holds the records, in the folder's hidden part. Their format is
// part of the folder's version.
const collection = "mirror"

// maxHops is more than the crawler follows, and ends a loop.
const maxHops = 16

// A record says that a URL is saved in a file, or that it redirects.
type record struct {
	URL    string `json:"url"`
	File   string `json:"file,omitempty"`
	Syntax syntax `json:"syntax,omitempty"`
	To     string `json:"to,omitempty"`
}

// write saves files and then their record, so no record names a file to come.
func (w *Writer) write(r record, files ...folder.File) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A URL can have both kinds: a site may bounce a visitor back to set a cookie.
	key := "file " + r.URL
	if r.File == "" {
		key = "redirect " + r.URL
	}
	return w.folder.Write(append(files, folder.File{Name: folder.Hidden(collection, key), Data: data})...)
}

// An index has an entry for each URL in the mirror, and no bodies.
type index struct {
	files     map[string]record
	redirects map[string]string
}

func (w *Writer) readIndex() (index, error) {
	x := index{files: map[string]record{}, redirects: map[string]string{}}
	dir := path.Dir(path.Dir(folder.Hidden(collection, "")))
	err := fs.WalkDir(os.DirFS(w.folder.Path(".")), dir, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // nothing is saved yet
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := w.folder.Read(name)
		if err != nil {
			return err
		}
		var r record
		switch {
		case json.Unmarshal(data, &r) != nil: // torn by a power cut, so the URL counts as not saved
		case r.File != "":
			x.files[r.URL] = r
		default:
			x.redirects[r.URL] = r.To
		}
		return nil
	})
	return x, err
}

// relative returns the way from a file to the one that holds an absolute URL.
// Any other reference comes back as it is, so a second pass changes nothing.
func (x index) relative(from, ref string) string {
	u, _, _ := strings.Cut(ref, "#")
	fragment := ref[len(u):]
	for range maxHops {
		if saved, ok := x.files[u]; ok {
			return relativePath(from, saved.File) + fragment
		}
		if u = x.redirects[u]; u == "" {
			break
		}
	}
	return ref
}

func relativePath(from, to string) string {
	up, down := strings.Split(from, "/"), strings.Split(to, "/")
	for len(up) > 1 && len(down) > 1 && up[0] == down[0] {
		up, down = up[1:], down[1:]
	}
	for i, segment := range down {
		down[i] = url.PathEscape(segment)
	}
	return strings.Repeat("../", len(up)-1) + strings.Join(down, "/")
}
