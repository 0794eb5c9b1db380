package download

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/filename"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

const (
	role   = "download"
	format = 1 // This is the version of records and parts. Those of any other version count as missing.
)

// A record says which version of a URL a finished file holds. If a record is lost
// or damaged, the only cost is that the file is downloaded again.
type record struct {
	Format int    `json:"format"`
	File   string `json:"file"`
	version
	ModTime   time.Time `json:"mod_time"` // With the size, it shows whether someone has edited the file.
	FetchedAt time.Time `json:"fetched_at"`
}

func recordName(url string) string { return folder.Hidden("downloads", url) }

// readRecord returns the record of a URL, or nil if it has none that can be used.
func (f *Folder) readRecord(url string) (*record, error) {
	data, err := f.folder.Read(recordName(url))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var r record
	isReadable := json.Unmarshal(data, &r) == nil && r.Format == format
	if !isReadable || !f.folder.Owns(role, url, r.File) {
		return nil, nil
	}
	return &r, nil
}

// find returns the record of a URL, or nil if its file is missing or was edited.
func (f *Folder) find(url string) (*record, error) {
	r, err := f.readRecord(url)
	if r == nil {
		return nil, err
	}
	info, err := f.root.Lstat(r.File)
	isIntact := err == nil && info.Size() == r.Size && info.ModTime().Equal(r.ModTime)
	if !isIntact {
		return nil, nil
	}
	return r, nil
}

// claimName returns the name of the file for version v of url. A new file takes the name
// that the server suggests. One that is saved already keeps its own, since the user may rely on it.
func (f *Folder) claimName(url string, v version) (string, error) {
	ext := filename.MediaExt(url, text.MediaType(v.ContentType))
	old, err := f.readRecord(url)
	if err != nil {
		return "", err
	}
	var savedAs string
	switch {
	case old == nil: // The record may have been lost.
		savedAs = f.folder.Find(role, url, ext)
	case text.MediaType(old.ContentType) == text.MediaType(v.ContentType): // Another type may need another ending.
		savedAs = old.File
	}
	if savedAs != "" && f.folder.Owns(role, url, savedAs) {
		exists, err := f.folder.Exists(savedAs)
		if exists || err != nil {
			return savedAs, err
		}
	}
	if name := filename.Suggested(v.Disposition); name != "" {
		return f.folder.ClaimPath(role, url, filename.Named(url, name))
	}
	return f.folder.Claim(role, url, ext)
}

// publish gives a whole part its final name. The bytes reach the disk first, so
// that not even a power cut leaves half a file under that name.
func (f *Folder) publish(page *crawler.Page, p *part) error {
	r := record{Format: format, version: p.version, FetchedAt: page.FetchedAt}
	r.Size = p.size
	if err := p.finish(); err != nil {
		return err
	}
	if modified, err := http.ParseTime(r.LastModified); err == nil {
		if err := f.root.Chtimes(p.name, time.Time{}, modified); err != nil {
			return err
		}
	}
	info, err := f.root.Lstat(p.name)
	if err != nil {
		return err
	}
	r.ModTime = info.ModTime()

	r.File, err = f.claimName(page.URL, r.version)
	if err != nil {
		return err
	}
	// The old record goes first, so that a crash cannot leave it describing the new file.
	if err := f.folder.Remove(recordName(page.URL)); err != nil {
		return err
	}
	if err := f.root.Rename(p.name, r.File); err != nil {
		return err
	}
	if f.opts.Durable {
		if err := f.syncName(r.File); err != nil {
			return err
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("the record of %s: %w", r.File, err)
	}
	return f.folder.AddRecord(folder.File{Name: recordName(page.URL), Data: data})
}

// syncName puts a file's name on the disk, and those of the folders above it, which may be new too.
func (f *Folder) syncName(name string) error {
	for ; name != "."; name = path.Dir(name) {
		if err := folder.SyncParent(f.folder.Path(name)); err != nil {
			return err
		}
	}
	return nil
}

// hasContent reports whether a saved file holds exactly the size bytes of content.
// A file that cannot be read does not.
func (f *Folder) hasContent(saved *record, content io.Reader, size int64) bool {
	if saved.Size != size {
		return false
	}
	file, err := f.root.Open(saved.File)
	if err != nil {
		return false
	}
	savedSum, savedErr := digest(file)
	sum, err := digest(content)
	return errors.Join(savedErr, err, file.Close()) == nil && bytes.Equal(savedSum, sum)
}

func digest(r io.Reader) ([]byte, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hash.Sum(nil), err
}
