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

// collection is the hidden folder that holds the records. Their format is part
// of the directory's version.
const collection = "mirror"

// maxHops ends a loop of redirects. It is more than the crawler ever follows.
const maxHops = 16

// A record says that a URL is saved in a file, or that it redirects.
type record struct {
	URL    string `json:"url"`
	File   string `json:"file,omitempty"`
	Syntax syntax `json:"syntax,omitempty"`
	To     string `json:"to,omitempty"`
}

// A URL can have both kinds of record. A site may redirect a visitor away to set
// a cookie, and then back to the same URL.
func fileKey(url string) string     { return "file " + url }
func redirectKey(url string) string { return "redirect " + url }

// readRecord returns the zero record if there is none with this key.
func (w *Writer) readRecord(key string) (record, error) {
	data, err := w.folder.Read(folder.Hidden(collection, key))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	return decodeRecord(data), err
}

// decodeRecord returns the zero record for one that a power cut has torn. Its
// URL then counts as not saved.
func decodeRecord(data []byte) (r record) {
	if json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

// write saves the files before their record, so a record never names a file that is not there yet.
func (w *Writer) write(r record, files ...folder.File) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	key := fileKey(r.URL)
	if r.File == "" {
		key = redirectKey(r.URL)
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
			return nil // Nothing is saved yet.
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := w.folder.Read(name)
		if err != nil {
			return err
		}
		if r := decodeRecord(data); r.File != "" {
			x.files[r.URL] = r
		} else if r.To != "" {
			x.redirects[r.URL] = r.To
		}
		return nil
	})
	return x, err
}

// relative turns the absolute URL of a saved page into a path from the file named
// from. It returns any other reference unchanged, so a second pass changes nothing.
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
