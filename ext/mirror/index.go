package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"net/url"
	"path"
	"slices"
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

	// An older mirror has no checksums.
	Source uint32   `json:"source,omitempty"` // It is the checksum of the page with absolute links.
	Sums   []uint32 `json:"sums,omitempty"`   // The file has one of these, unless it was edited.
}

// isOurs reports whether data is what the mirror wrote in the record's file.
func (r record) isOurs(data []byte) bool {
	if r.Sums != nil {
		return slices.Contains(r.Sums, crc32.ChecksumIEEE(data))
	}
	// With no checksum, the only evidence is the mark that starts each of our HTML files.
	isHTML := r.Syntax == htmlSyntax || r.Syntax == xhtmlSyntax
	return !isHTML || bytes.HasPrefix(data, []byte(byteOrderMark))
}

func (r record) encode() (folder.File, error) {
	key := fileKey(r.URL)
	if r.File == "" {
		key = redirectKey(r.URL)
	}
	data, err := json.Marshal(r)
	return folder.File{Name: folder.Hidden(collection, key), Data: data}, err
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

// hasFile reports whether a record names a file that is still there.
func (w *Writer) hasFile(r record) (bool, error) {
	if r.File == "" {
		return false, nil
	}
	return w.folder.Exists(r.File)
}

// write saves the files before their record, so a record never names a file that is not there yet.
func (w *Writer) write(r record, files ...folder.File) error {
	encoded, err := r.encode()
	if err != nil {
		return err
	}
	return w.folder.Write(append(files, encoded)...)
}

// An index has an entry for each URL in the mirror, and no bodies.
type index struct {
	files     map[string]record
	redirects map[string]string
	deleted   map[string]record // The key is the name of a file that is no longer there.
}

func (w *Writer) readIndex() (index, error) {
	x := index{files: map[string]record{}, redirects: map[string]string{}, deleted: map[string]record{}}
	for file, err := range w.folder.Records(context.Background(), collection) {
		if err != nil {
			return index{}, err
		}
		r := decodeRecord(file.Data)
		exists, err := w.hasFile(r)
		switch {
		case err != nil:
			return index{}, err
		case exists:
			x.files[r.URL] = r
		case r.File != "":
			x.deleted[r.File] = r
		case r.To != "":
			x.redirects[r.URL] = r.To
		}
	}
	return x, nil
}

// end follows the redirects from url, until one leads to a saved file or nowhere.
func (x index) end(url string) string {
	for range maxHops {
		if _, saved := x.files[url]; saved || x.redirects[url] == "" {
			break
		}
		url = x.redirects[url]
	}
	return url
}

// relative turns the absolute URL of a saved page into a path from the file named
// from, and the path of a deleted file back into its URL. It returns any other
// reference unchanged, so a second pass changes nothing.
func (x index) relative(from, ref string) string {
	u, _, _ := strings.Cut(ref, "#")
	fragment := ref[len(u):]
	if len(x.deleted) > 0 && u != "" {
		if name, err := url.PathUnescape(u); err == nil {
			if r, ok := x.deleted[path.Join(path.Dir(from), name)]; ok {
				u = r.URL
			}
		}
	}
	if saved, ok := x.files[x.end(u)]; ok {
		u = relativePath(from, saved.File)
	}
	return u + fragment
}

func relativePath(from, to string) string {
	up := strings.Split(from, "/")
	down := strings.Split(to, "/")
	for len(up) > 1 && len(down) > 1 && up[0] == down[0] {
		up = up[1:]
		down = down[1:]
	}
	for i, segment := range down {
		down[i] = url.PathEscape(segment)
	}
	return strings.Repeat("../", len(up)-1) + strings.Join(down, "/")
}
